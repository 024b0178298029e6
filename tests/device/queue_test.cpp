// The NCCL back end on its own, with the test playing the ranks' engines. This reaches what a whole
// job cannot: calls that were never checked, messages that are held up, and short limits.

#include "actors/device.hpp"
#include "device/buffer_access.hpp"
#include "device/checks.hpp"
#include "gpu/device_queue.hpp"
#include "gpu/nccl_library.hpp"
#include "simulator/simulator.hpp"

#include <nccl.h>

#include <condition_variable>
#include <deque>
#include <map>
#include <numeric>

using namespace actors;
using namespace actors::detail;
using namespace std::chrono_literals;

namespace {

const device_limits patient{60s, 60s, 60s, 60s};

struct test_verdict : std::runtime_error {
  test_verdict() : std::runtime_error("the verdict") {}
};

class queues {
public:
  explicit queues(int ranks, device_limits limits = patient) {
    auto host = std::make_shared<machine>(device_settings{.local_ranks = ranks});
    for (int rank = 0; rank < ranks; ++rank) {
      states_.push_back(std::make_shared<device_state>(host, rank));
      devices_.emplace_back(states_.back());
      device_hooks hooks{[this] { update([] {}); },
                         [this](int to, gpu_message message) {
                           bool is_phase_notice =
                               std::holds_alternative<gpu_message::in_long_phase>(message.content);
                           queues_[to]->deliver(std::move(message));
                           update([&] { excuses += is_phase_notice ? 1 : 0; });
                         },
                         [this, rank](const std::string& message, const std::exception_ptr&) {
                           update([&] { failures_[rank] = message; });
                         },
                         [this, rank] { return excused == rank || excused == everyone; },
                         [](const gpu_message::welcome&) { return nullptr; },
                         [](const std::string&) {}};
      queues_.push_back(
          std::make_unique<device_queue>(queue_setup{states_.back(), rank, limits, true, hooks}));
    }
  }

  ~queues() {
    for (auto& queue : queues_)
      queue->close();
    for (auto& queue : queues_)
      queue->join();
  }

  device_context& device(int rank) { return devices_[rank]; }
  device_queue& queue(int rank) { return *queues_[rank]; }

  /// Submits a sum of `count` ones among `members`.
  std::shared_ptr<device_op> sum(int rank, std::vector<int> members, std::size_t count = 4) {
    buffer& data = data_.emplace_back(device(rank).full({count}, 1));
    auto job = std::make_shared<device_op>();
    job->what = operation::all_reduce;
    job->rank = static_cast<int>(std::ranges::find(members, rank) - members.begin());
    job->members = std::make_shared<std::vector<int>>(std::move(members));
    job->type = &type_of<int>;
    job->reduction = nccl_reduction{element_kind::i32};
    job->in = job->out = buffer_access::data(data);
    job->count = count;
    job->name = "the sum";
    job->followed = {data.stream()};
    job->mark_streams(*states_[rank]);
    queue(rank).submit(job);
    queue(rank).hurry();
    return job;
  }

  int result_of(int rank, const device_op& job) {
    device_span<int> first{reinterpret_cast<int*>(job.out), 1, device(rank).stream()};
    return device(rank).to_host<int>(buffer::view(first))[0];
  }

  template <class Condition>
  void await(Condition is_met) {
    std::unique_lock lock{mutex_};
    changed_.wait(lock, is_met);
  }

  op_stage await(const std::shared_ptr<device_op>& job, op_stage least = op_stage::finished) {
    await([&] { return job->reached() >= least; });
    return job->reached();
  }

  /// Waits for `count` ranks to fail, and then gives all the verdict.
  std::map<int, std::string> judge(std::size_t count = 1) {
    std::map<int, std::string> failed;
    await([&] { return (failed = failures_).size() >= count; });
    for (auto& queue : queues_)
      queue->abort(std::make_exception_ptr(test_verdict{}));
    return failed;
  }

  static constexpr int everyone = -2;
  std::atomic<int> excused = -1;
  int excuses = 0;

private:
  template <class Change>
  void update(Change change) {
    std::scoped_lock lock{mutex_};
    change();
    changed_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<int, std::string> failures_;
  std::vector<std::shared_ptr<device_state>> states_;
  std::deque<device_context> devices_;
  std::deque<buffer> data_;
  std::vector<std::unique_ptr<device_queue>> queues_;
};

} // namespace

TEST_CASE("without the check on the host, a mismatch hangs the GPUs until the abort") {
  simulator::gpus gpus;
  queues ranks{2};
  std::array jobs{ranks.sum(0, {0, 1}, 4), ranks.sum(1, {0, 1}, 3)};
  for (const auto& job : jobs)
    REQUIRE(ranks.await(job, op_stage::launched) == op_stage::launched);
  CHECK(gpus.wait_graph().size() == 2);
  ranks.judge(0);
  for (const auto& job : jobs)
    CHECK(ranks.await(job) == op_stage::abandoned);
  CHECK(gpus.wait_graph().empty());
  CHECK_THROWS_AS(ranks.device(0).synchronize(), test_verdict);
  CHECK_NOTHROW(ranks.device(0).synchronize());
  CHECK(ranks.await(ranks.sum(0, {0, 1})) == op_stage::abandoned);
}

TEST_CASE("work that is stuck on two communicators is aborted together") {
  simulator::gpus gpus;
  queues ranks{2};
  for (const std::vector<int>& members : {std::vector{0, 1}, std::vector{1, 0}}) {
    ranks.sum(0, members);
    REQUIRE(ranks.await(ranks.sum(1, members)) == op_stage::finished);
  }
  std::array jobs{ranks.sum(0, {0, 1}), ranks.sum(0, {1, 0}), ranks.sum(1, {1, 0}),
                  ranks.sum(1, {0, 1})};
  for (const auto& job : jobs)
    ranks.await(job, op_stage::launched);
  ranks.judge(0);
  for (const auto& job : jobs)
    CHECK(ranks.await(job) == op_stage::abandoned);
  CHECK(gpus.calls("ncclCommAbort") == 4);
}

TEST_CASE("a rank that has had no verdict does not trust a peer that aborts") {
  simulator::gpus gpus{{.gpus = 3}};
  queues ranks{3};
  ranks.sum(2, {1, 2});
  REQUIRE(ranks.await(ranks.sum(1, {1, 2})) == op_stage::finished);
  gpus.hold(ranks.device(0).stream());
  std::array jobs{ranks.sum(0, {0, 1}), ranks.sum(1, {0, 1})};
  for (const auto& job : jobs)
    ranks.await(job, op_stage::launched);
  ranks.queue(0).abort(std::make_exception_ptr(test_verdict{}));
  gpus.release(ranks.device(0).stream());
  CHECK(ranks.await(jobs[1]) == op_stage::abandoned);
  CHECK_THROWS_AS(std::rethrow_exception(jobs[1]->verdict), test_verdict);
  CHECK_THROWS_AS(ranks.device(1).synchronize(), test_verdict);
  CHECK(ranks.await(ranks.sum(2, {1, 2})) == op_stage::abandoned);
}

TEST_CASE("jobs run in order, on one link, however many are queued and however NCCL returns") {
  for (bool forces_non_blocking : {false, true}) {
    simulator::gpus gpus{{.forces_non_blocking = forces_non_blocking}};
    {
      queues ranks{2};
      gpus.hold(ranks.device(1).stream());
      std::vector<std::shared_ptr<device_op>> jobs;
      for (std::size_t count = 1; count <= 150; ++count) {
        jobs.push_back(ranks.sum(0, {0, 1}, count));
        ranks.sum(1, {0, 1}, count);
      }
      ranks.await(jobs[100], op_stage::launched);
      CHECK(jobs.front()->reached() == op_stage::launched);
      CHECK(jobs.back()->reached() == op_stage::waiting);
      gpus.release(ranks.device(1).stream());
      REQUIRE(ranks.await(jobs.back()) == op_stage::finished);
      CHECK(ranks.result_of(0, *jobs.back()) == 2);
      ranks.await([&] { return ranks.queue(1).is_idle(); });
    }
    CHECK(gpus.calls("ncclGetUniqueId") == 1);
    CHECK(gpus.calls("ncclCommDestroy") == 2);
    CHECK(gpus.calls("ncclCommAbort") == 0);
  }
}

TEST_CASE("the rank whose NCCL is of another version is named before NCCL starts") {
  simulator::gpus gpus{{.gpus = 3}};
  gpus.fail_call("ncclGetVersion", 1, 22705);
  queues ranks{3};
  for (int rank : {0, 1, 2})
    ranks.sum(rank, {0, 1, 2});
  CHECK_HAS(ranks.judge().at(1), "2.27.5 on rank 1");
  CHECK(gpus.calls("ncclGetUniqueId") == 0);
}

TEST_CASE("a start that stalls is given up") {
  simulator::gpus gpus;
  gpus.stall_startup(1);
  queues ranks{2, {60s, 60s, 300ms, 60s}};
  std::array jobs{ranks.sum(0, {0, 1}), ranks.sum(1, {0, 1})};
  CHECK_HAS(ranks.judge().begin()->second, "took more than 300 ms");
  for (const auto& job : jobs)
    CHECK(ranks.await(job) == op_stage::abandoned);
}

TEST_CASE("a first connection that a peer never joins is given up") {
  simulator::gpus gpus;
  gpus.fail_call("ncclAllReduce", 1, ncclInternalError);
  queues ranks{2, {60s, 60s, 300ms, 60s}};
  std::array jobs{ranks.sum(0, {0, 1}), ranks.sum(1, {0, 1})};
  CHECK_HAS(ranks.judge(2).at(0), "took more than 300 ms");
  for (const auto& job : jobs)
    CHECK(ranks.await(job) == op_stage::abandoned);
}

TEST_CASE("an end that a peer takes no part in becomes an abort") {
  simulator::gpus gpus;
  queues ranks{2, {60s, 60s, 60s, 300ms}};
  ranks.sum(1, {0, 1});
  REQUIRE(ranks.await(ranks.sum(0, {0, 1})) == op_stage::finished);
  ranks.queue(0).close();
  gpus.await_calls("ncclCommAbort", 1);
  ranks.queue(0).join();
  CHECK(gpus.calls("ncclCommDestroy") == 0);
}

TEST_CASE("a call that a peer agreed to but never launches is given up") {
  simulator::gpus gpus;
  queues ranks{2, {60s, 200ms, 60s, 60s}};
  ranks.excused = queues::everyone;
  for (const auto& first : {ranks.sum(0, {0, 1}), ranks.sum(1, {0, 1})})
    REQUIRE(ranks.await(first) == op_stage::finished);
  ranks.excused = -1;
  auto job = ranks.sum(0, {0, 1});
  CHECK_HAS(ranks.judge().at(0), "the sum did not end on its GPU within 200 ms");
  CHECK(ranks.await(job) == op_stage::abandoned);
}

TEST_CASE("a stream that is late in a long phase is waited for") {
  simulator::gpus gpus;
  queues ranks{2, {40ms, 60s, 60s, 60s}};
  ranks.excused = 1;
  gpus.hold(ranks.device(1).stream());
  std::array jobs{ranks.sum(0, {0, 1}), ranks.sum(1, {0, 1})};
  ranks.await([&] { return ranks.excuses >= 4; });
  gpus.release(ranks.device(1).stream());
  for (const auto& job : jobs)
    CHECK(ranks.await(job) == op_stage::finished);
}

TEST_CASE("an error in the background fails its rank") {
  simulator::gpus gpus;
  queues ranks{2};
  gpus.hold(ranks.device(0).stream());
  std::array jobs{ranks.sum(0, {0, 1}), ranks.sum(1, {0, 1})};
  for (const auto& job : jobs)
    ranks.await(job, op_stage::launched);
  gpus.break_network(1, ncclSystemError);
  std::map<int, std::string> failed = ranks.judge();
  gpus.release(ranks.device(0).stream());
  CHECK(failed.size() == 1);
  CHECK_HAS(failed[1], "NCCL's work in the background failed");
  CHECK(ranks.await(jobs[1]) == op_stage::abandoned);
}

TEST_CASE("an NCCL that is missing or too old is named") {
  {
    simulator::gpus gpus{{.has_nccl = false}};
    CHECK_REFUSED(device_error, load_nccl(), "NCCL could not be loaded: libnccl.so.2");
  }
  simulator::gpus gpus{{.missing_function = "ncclCommFinalize"}};
  CHECK_REFUSED(device_error, load_nccl(), "has no ncclCommFinalize");
  gpus.fail_call("ncclGetVersion", 0, 22105);
  CHECK_REFUSED(device_error, load_nccl(), "NCCL is 2.21.5, but 2.22.3 or later is needed");
}
