// Whole jobs on simulated GPUs that are held up, misused or broken.

#include "device/cuda/entry_points.hpp"
#include "device/gpu_jobs.hpp"
#include "gpu_comparison.hpp"
#include "simulator/simulator.hpp"

#include <nccl.h>

#include <algorithm>
#include <atomic>
#include <latch>
#include <mutex>

using namespace actors;
using namespace support;
using namespace std::chrono_literals;

namespace {

void sum_once(gpu_rank& rank) {
  buffer data = rank.put({1});
  rank.world.all_reduce(ints(data), sum, "loss");
  rank.device.synchronize();
}

template <class Data>
concept can_be_summed = requires(communicator world, Data data) { world.all_reduce(data, sum); };

template <class Data>
concept can_be_a_value =
    requires(communicator world, Data data) { world.broadcast_value(data, 0); };

} // namespace

static_assert(can_be_summed<device_span<float>>);
static_assert(!can_be_summed<device_span<const float>>);
static_assert(!can_be_summed<device_span<f8_e4m3>>);
static_assert(!can_be_a_value<device_span<float>>);
static_assert(!std::ranges::range<device_span<float>>);

TEST_CASE("NCCL never sees a call that the ranks do not agree on") {
  simulator::gpus gpus{{.gpus = 3}};
  auto check = [&](const char* difference, const gpu_body& odd_one) {
    outcome end =
        outcome_of(on_gpus(3), [&](gpu_rank& rank) { (rank.me == 2 ? odd_one : sum_once)(rank); });
    CHECK(end.kind == fault::mismatch);
    CHECK(end.suspects == std::vector{2});
    CHECK_HAS(end.report, std::string{"they differ in: "} + difference);
  };
  check("count",
        [](gpu_rank& rank) { rank.world.all_reduce(ints(rank.put({1, 2})), sum, "loss"); });
  check("count", [](gpu_rank& rank) { rank.world.all_reduce(device_span<int>{}, sum, "loss"); });
  check("element type", [](gpu_rank& rank) {
    rank.world.all_reduce(rank.device.scalar(1.0F).device<float>(), sum, "loss");
  });
  check("memory", [](gpu_rank& rank) { rank.world.all_reduce_value(1, sum, "loss"); });
  CHECK(gpus.calls("ncclGetUniqueId") == 0);
  CHECK(gpus.calls("ncclAllReduce") == 0);
}

TEST_CASE("a send and a receive that differ, or two ranks that both send first, never reach NCCL") {
  simulator::gpus gpus;
  outcome end = outcome_of(on_gpus(2), [](gpu_rank& rank) {
    buffer data = rank.put({1, 2});
    if (rank.me == 0)
      rank.world.send(ints(data), 1);
    else
      rank.world.recv(ints(data).subspan(0, 1), 0);
  });
  CHECK(end.kind == fault::mismatch);
  CHECK_HAS(end.report, "they differ in: count");
  end = outcome_of(on_gpus(2),
                   [](gpu_rank& rank) { rank.world.send(ints(rank.put({1})), 1 - rank.me); });
  CHECK(end.kind == fault::deadlock);
  CHECK(gpus.calls("ncclSend") == 0);
}

TEST_CASE("a group that is half under way ends with the verdict on its other half") {
  simulator::gpus gpus{{.gpus = 3}};
  outcome end = outcome_of(on_gpus(3), [](gpu_rank& rank) {
    std::array data{rank.put({7}), rank.put({0, 0})};
    if (rank.me == 0)
      rank.world.send_recv(ints(data[0]), 1, ints(data[1]), 2);
    if (rank.me == 1)
      rank.world.async().recv(ints(data[0]), 0).wait();
    rank.world.send_recv(std::array{1}, rank.me == 1 ? 2 : no_rank, std::array{0},
                         rank.me == 2 ? 1 : no_rank);
    if (rank.me == 2)
      rank.world.send(ints(data[0]), 0);
  });
  CHECK(end.kind == fault::mismatch);
  CHECK(end.suspects == std::vector{0, 2});
  // One is the transfer, and two connect its pair.
  CHECK(gpus.calls("ncclSend") == 3);
}

TEST_CASE("requests on two communicators in opposite orders are a deadlock on the host") {
  simulator::gpus gpus;
  outcome end = outcome_of(on_gpus(2), [](gpu_rank& rank) {
    std::array comms{rank.world.duplicate("a"), rank.world.duplicate("b")};
    std::array data{rank.put({1}), rank.put({2})};
    request first = comms[rank.me].async().all_reduce(ints(data[0]), sum);
    request second = comms[1 - rank.me].async().all_reduce(ints(data[1]), sum);
    second.wait();
    first.wait();
  });
  CHECK(end.kind == fault::deadlock);
  CHECK(end.suspects == std::vector{0, 1});
  CHECK(gpus.calls("ncclAllReduce") == 0);
}

TEST_CASE("a call that is held back behind a slow rank is not taken for a deadlock") {
  simulator::gpus gpus{{.gpus = 3}};
  std::latch warned{1};
  std::once_flag once;
  options chosen = on_gpus(3);
  chosen.warn_after = 700ms;
  chosen.log = [&](log_level, std::string_view) {
    std::call_once(once, [&] { warned.count_down(); });
  };
  // Rank 1 waits for rank 0's second call, and rank 0 for rank 1; only rank 2 is really late.
  run_on(chosen, [&](gpu_rank& rank) {
    communicator slow = rank.world.split(rank.me == 1 ? no_color : 0, 0);
    communicator quick = rank.world.split(rank.me == 2 ? no_color : 0, 0);
    std::array data{rank.put({1}), rank.put({2})};
    std::array note{0};
    if (rank.me == 2)
      warned.wait();
    request first = slow ? slow.async().all_reduce(ints(data[0]), sum) : request{};
    request second = quick ? quick.async().all_reduce(ints(data[1]), sum) : request{};
    if (rank.me == 0)
      rank.world.recv(note, 1);
    wait_all(first, second);
    if (rank.me == 1)
      rank.world.send(note, 0);
    CHECK(rank.get(data[1])[0] == (quick ? 4 : 2));
  });
}

TEST_CASE("the host runs ahead of the GPUs, and a job ends only when they have") {
  simulator::gpus gpus;
  std::array<buffer, 2> results;
  run_on(on_gpus(2), [&](gpu_rank& rank) {
    buffer& data = results[rank.me] = rank.put({1});
    buffer other = rank.put({1});
    gpus.hold(rank.device.stream());
    for (int round = 0; round < 5; ++round)
      rank.world.all_reduce(ints(data), sum, "round " + std::to_string(round));
    request last = rank.world.async().all_reduce(ints(other), sum);
    gpus.await_calls("ncclAllReduce", 12);
    CHECK(!last.test());
    last.wait_on(rank.device.stream());
    rank.world.barrier();
    gpus.release(rank.device.stream());
  });
  CHECK(gpus.calls("ncclCommDestroy") == 2);
  CHECK(gpus.calls("ncclCommAbort") == 0);
  CHECK(std::ranges::count(gpus.ranges(), "all_reduce \"round 4\"") == 2);
}

TEST_CASE("communicators with the same members share one NCCL communicator") {
  simulator::gpus gpus;
  run_on(on_gpus(2), [](gpu_rank& rank) {
    buffer data = rank.put({1});
    for (int round = 0; round < 10; ++round)
      rank.world.duplicate().all_reduce(ints(data), sum);
    CHECK(rank.get(data)[0] == 1024);
  });
  CHECK(gpus.calls("ncclCommInitRankConfig") == 2);
}

TEST_CASE("a host-only job of 16 ranks leaves a workstation's one GPU alone") {
  simulator::gpus gpus{{.gpus = 1}};
  options chosen;
  chosen.ranks = 16;
  run(chosen, [](rank_context& self) { CHECK(self.world().all_reduce_value(1, sum) == 16); });
  CHECK(gpus.calls("cudaGetDeviceCount") == 0);
  run(chosen, [](rank_context& self) { CHECK(self.device().index() == 0); });
  CHECK(!gpus.has_context(0));
}

TEST_CASE("asking for CUDA gives a rank for each GPU, which starts as its current one") {
  simulator::gpus gpus{{.gpus = 4}};
  options chosen;
  chosen.device = device_choice::parse("cuda:odd");
  std::vector<int> current = run(chosen, [](rank_context&) {
    int index = -1;
    detail::cuda().cudaGetDevice(&index);
    return index;
  });
  CHECK(current == std::vector{1, 3});
  std::string report = system_report(chosen);
  CHECK_HAS(report, "GPU 3: Simulated Odd H100, 0000:3d:00.0, 1 GiB, compute capability 9.0");
  CHECK_HAS(report, "nccl for device memory");
  CHECK_HAS(report, "device memory: 0 B in use, peak 0 B, limit 819.2 MiB");
  chosen.device = device_choice::cuda(4);
  CHECK_REFUSED(device_error, run(chosen, [](rank_context&) {}), "no GPU matches \"4\"");
}

TEST_CASE("without staging, two ranks that pick one GPU are both named before NCCL starts") {
  simulator::gpus gpus{{.gpus = 3}};
  options chosen = without_staging(on_gpus(4));
  chosen.device = device_choice::parse("cuda:0,1,2,1");
  outcome end = outcome_of(chosen, sum_once);
  CHECK(end.kind == fault::failed);
  CHECK(end.suspects == std::vector{1, 3});
  CHECK_HAS(end.report, "ranks 1, 3 share the GPU 0000:3b:00.0");
  CHECK(gpus.calls("ncclGetUniqueId") == 0);
}

TEST_CASE("a failure of one rank's GPU is that rank's, on every rank") {
  simulator::gpus gpus{{.gpus = 3}};
  std::string cause;
  bool faults = false;
  SUBCASE("it is out of memory for a buffer") {
    gpus.fail_call("cudaMalloc", 1, cudaErrorMemoryAllocation);
    cause = "out of device memory";
  }
  SUBCASE("NCCL cannot start on it") {
    gpus.fail_call("ncclCommInitRankConfig", 1, ncclUnhandledCudaError);
    cause = "ncclCommInitRankConfig failed";
  }
  SUBCASE("a launch fails after the ranks have agreed") {
    gpus.fail_call("ncclAllReduce", 1, ncclInternalError, 2);
    cause = "in all_reduce \"loss\": ncclAllReduce failed";
  }
  SUBCASE("it faults") {
    faults = true;
    cause = "cudaErrorIllegalAddress";
  }
  std::atomic<int> told = 0;
  outcome end = outcome_of(on_gpus(3), [&](gpu_rank& rank) {
    try {
      sum_once(rank);
      if (faults && rank.me == 1)
        gpus.fault(1);
      sum_once(rank);
      rank.world.barrier();
    } catch (const group_error& error) {
      told += error.suspects() == std::vector{1} && rank.me != 1 ? 1 : 0;
    }
  });
  CHECK(end.kind == fault::failed);
  CHECK(end.suspects == std::vector{1});
  CHECK_HAS(end.report, cause);
  CHECK(told == 2);
  CHECK(gpus.calls("ncclCommDestroy") == 0);
}

TEST_CASE("the rank whose stream never finishes is named, and the job ends") {
  int cards = 0;
  SUBCASE("through NCCL") {
    cards = 3;
  }
  SUBCASE("staged") {
    cards = 1;
  }
  simulator::gpus gpus{{.gpus = cards}};
  gpus.allow_leaks();
  options chosen = on_gpus(3);
  chosen.timeout = 500ms;
  outcome end = outcome_of(chosen, [&](gpu_rank& rank) {
    buffer data = rank.put({1});
    if (rank.me == 2)
      gpus.hold(rank.device.stream());
    CHECK_THROWS_AS((rank.world.all_reduce(ints(data), sum, "loss"), rank.device.synchronize()),
                    group_error);
  });
  CHECK(end.suspects == std::vector{2});
  CHECK_HAS(end.report, "the work on its GPU stream before all_reduce \"loss\" did not end");
}

TEST_CASE("a request that an exception drops is aborted on all ranks") {
  simulator::gpus gpus;
  outcome end = outcome_of(on_gpus(2), [&](gpu_rank& rank) {
    buffer data = rank.put({1});
    request pending = rank.world.async().all_reduce(ints(data), sum);
    if (rank.me == 1)
      throw std::runtime_error{"bad batch"};
    pending.wait();
    sum_once(rank);
  });
  CHECK(end.suspects == std::vector{1});
  CHECK_HAS(end.report, "bad batch");
}

TEST_CASE("a group keeps its NCCL communicator between tasks, and cancelling it aborts that") {
  simulator::gpus gpus;
  {
    group ranks{on_gpus(2)};
    auto healthy = [](rank_context& self) {
      gpu_rank rank{self};
      sum_once(rank);
    };
    ranks.submit(healthy).get();
    ranks.submit(healthy).get();
    std::latch launched{2};
    std::latch thrown{1};
    auto stuck = ranks.submit([&](rank_context& self) {
      gpu_rank rank{self};
      buffer data = rank.put({1});
      if (rank.me == 1)
        gpus.hold(rank.device.stream());
      rank.world.all_reduce(ints(data), sum);
      launched.count_down();
      if (rank.me == 0) {
        CHECK_THROWS_AS(rank.device.synchronize(), cancelled_error);
        thrown.count_down();
      } else {
        thrown.wait();
        gpus.release(rank.device.stream());
      }
    });
    launched.wait();
    ranks.cancel();
    stuck.wait();
  }
  CHECK(gpus.calls("ncclCommInitRankConfig") == 2);
  CHECK(gpus.calls("ncclCommAbort") == 2);
}

TEST_CASE("without staging, what NCCL lacks is refused by name, and the communicator goes on") {
  simulator::gpus gpus;
  run_on(without_staging(on_gpus(2)), [](gpu_rank& rank) {
    buffer data = rank.put({1, 2});
    buffer narrow = rank.device.full({2}, std::int16_t{1});
    user_op first{"first", [](int a, int) { return a; }};
    CHECK_REFUSED(usage_error, rank.world.all_reduce(narrow.device<std::int16_t>(), sum),
                  "NCCL cannot reduce i16 with sum, and the option device_staging is off");
    CHECK_REFUSED(usage_error, rank.world.all_reduce(ints(data), bit_xor), "i32 with bit_xor");
    CHECK_REFUSED(usage_error, rank.world.all_reduce(ints(data), first),
                  "\"first\" works on host memory");
    sum_once(rank);
  });
}

TEST_CASE("ranks that a verdict does not reach abort the link that the others abort") {
  simulator::gpus gpus{{.gpus = 4, .aborts_together = true}};
  outcome end = outcome_of(on_gpus(4), [&](gpu_rank& rank) {
    communicator pair = rank.world.split(rank.me / 2, 0);
    sum_once(rank);
    rank.world.barrier();
    buffer data = rank.put({1, 1});
    if (rank.me >= 2)
      gpus.await_calls("ncclCommAbort", 4);
    pair.all_reduce(ints(data).subspan(0, rank.me == 0 ? 1 : 2), sum);
    CHECK(rank.get(data) == std::vector{2, 2});
  });
  CHECK(end.suspects == std::vector{0, 1});
}

TEST_CASE(
    "without NCCL or staging the GPUs hold buffers, and a call on them says what is missing") {
  simulator::gpus gpus{{.has_nccl = false}};
  run_on(without_staging(on_gpus(2)), [](gpu_rank& rank) {
    CHECK_REFUSED(device_error, sum_once(rank), "NCCL could not be loaded");
    CHECK(rank.world.all_reduce_value(rank.get(rank.put({2}))[0], sum) == 4);
  });
}

// Only its verified results and its use of NCCL count here. Simulated times mean nothing.
TEST_CASE("the benchmark's device mode makes each call both checked and plain") {
  simulator::gpus gpus;
  std::vector<bench::point> points;
  for (std::size_t number = 0; number < bench::operation_names.size(); ++number)
    if (auto what = static_cast<bench::operation>(number); bench::is_timed_on_gpus(what))
      points.push_back({what, 64, {}, {}});
  bench::compare_on_gpus(on_gpus(2), 1, detail::cuda().find_in_nccl, points);
  REQUIRE(points.size() == 6);
  for (const bench::point& row : points)
    CHECK(row.seconds.size() == 2);
  CHECK(gpus.calls("ncclAllGather") == 2 * 2 * (1 + 200));
  CHECK(gpus.calls("ncclCommDestroy") == 4);
}
