// Who launches a call, what that costs, and what it must not disturb. On simulated GPUs.

#include "device/each_job.hpp"
#include "support/allocations.hpp"

#include <thread>

namespace launching {
namespace {

using namespace actors;
using namespace support;
using namespace std::chrono_literals;

thread_local long allocations_here = 0;

using call_counts = std::map<std::string, std::size_t>;

/// What the calling thread allocates and calls in `work`, apart from polling for room.
std::pair<long, call_counts> cost_of(const std::function<void()>& work) {
  call_counts before = simulator::gpus::calls_of_this_thread();
  long allocated = -allocations_here;
  work();
  allocated += allocations_here;
  call_counts made = simulator::gpus::calls_of_this_thread();
  for (auto& [function, count] : made)
    count -= before[function];
  std::erase_if(made, [](const auto& each) { return each.second == 0; });
  return {allocated, made};
}

TEST_CASE("a common call is launched by its caller, with no allocation and few CUDA calls") {
  simulator::gpus gpus;
  run_on(on_gpus(2), [&](gpu_rank& rank) {
    std::array data{rank.put({1}), rank.put({1})};
    int other = 1 - rank.me;
    auto sum_up = [&] { rank.world.all_reduce(ints(data[0]), max, "a label of some length"); };
    auto swap = [&] { rank.world.send_recv(ints(data[0]), other, ints(data[1]), other); };
    device_graph step = capture(rank.world, sum_up);
    // This fills the rank's stock of ops and events, each with room for either call.
    for (int round = 0; round < 4 * 160; ++round)
      round / 160 % 2 == 0 ? sum_up() : swap();
    rank.world.async().all_reduce(ints(data[0]), max).wait();

    gpus.hold(rank.device.stream());
    sum_up();
    call_counts common{{"cudaEventRecord", 2},
                       {"cudaStreamIsCapturing", 1},
                       {"ncclCommGetAsyncError", 1},
                       {"nvtxRangePop", 1},
                       {"nvtxRangePushA", 1}};
    auto check = [&](const std::function<void()>& call, call_counts own) {
      auto [allocated, made] = cost_of(call);
      own.insert(common.begin(), common.end());
      CHECK(made == own);
      return allocated;
    };
    // A rank that is kept waiting by a descheduled peer sends messages, which do allocate.
    int clean_rounds = 0;
    for (int round = 0; round < 60; ++round) {
      long allocated = check(sum_up, {{"cudaPointerGetAttributes", 1}, {"ncclAllReduce", 1}});
      allocated += check(
          swap,
          {{"cudaPointerGetAttributes", 2}, {"ncclSend", 1}, {"ncclRecv", 1}, {"ncclGroupEnd", 1}});
      clean_rounds += allocated == 0 ? 1 : 0;
    }
    CHECK(clean_rounds >= 10);
    auto made = cost_of([&] { step.launch(); }).second;
    CHECK(made["cudaGraphLaunch"] == 1);
    CHECK(made["cudaEventRecord"] == 2);
    gpus.release(rank.device.stream());
  });
}

TEST_CASE("the order of calls holds across streams and links") {
  simulator::gpus gpus{{.gpus = 3, .order = simulator::schedule::shuffled}};
  run_on(on_gpus(3), [](gpu_rank& rank) {
    communicator reversed = rank.world.split(0, -rank.me);
    buffer data = rank.put({1});
    // No wait of the program's own orders these, and the simulator would say so.
    for (int round = 0; round < 6; ++round)
      (round % 2 == 0 ? rank.world : reversed)
          .all_reduce(ints(data).on(rank.device.stream((round + rank.me) % 3)), sum);
    rank.device.synchronize();
    CHECK(rank.get(data)[0] == 729);
  });
}

TEST_CASE("a rank goes on only when its peers in the process have launched too") {
  simulator::gpus gpus{{.maps_peers = true}};
  run_on(on_gpus(2), [&](gpu_rank& rank) {
    std::array data{rank.put({1}), rank.put({1})};
    std::size_t fresh_size = 1000;
    auto check = [&](const char* delayed, const std::function<void()>& call) {
      call();
      if (rank.me == 1)
        gpus.before_call(delayed, 1, [] { std::this_thread::sleep_for(30ms); });
      call();
      rank.device.allocate<int>({fresh_size *= 2});
    };
    check("ncclAllReduce", [&] { rank.world.all_reduce(ints(data[0]), sum); });
    check("ncclSend",
          [&] { rank.world.send_recv(ints(data[0]), 1 - rank.me, ints(data[1]), 1 - rank.me); });
    std::size_t allocations = 0;
    std::vector parcels(2, rank.device.full({100'000}, 0));
    rank.world.barrier();
    std::size_t sends = gpus.calls("ncclSend");
    rank.world.barrier();
    if (rank.me == 1)
      gpus.before_call("cudaMalloc", 1, [&] {
        std::this_thread::sleep_for(30ms);
        ++allocations;
        CHECK(gpus.calls("ncclSend") == sends);
      });
    rank.world.exchange(parcels);
    CHECK(allocations == static_cast<std::size_t>(rank.me));
  });
}

TEST_CASE("two blocking groups meet one that holds all their parts") {
  for (int cards : {2, 1}) {
    simulator::gpus gpus{{.gpus = cards}};
    run_on(on_gpus(2), [](gpu_rank& rank) {
      buffer out = rank.put({rank.me + 1});
      std::array in{rank.put({0}), rank.put({0})};
      int other = 1 - rank.me;
      rank.world.send_recv(ints(out), other, ints(in[0]), other);
      if (rank.me == 0)
        for (const buffer& each : in)
          rank.world.send_recv(ints(out), 1, ints(each), 1);
      else
        rank.world.post(transfers{}
                            .send(ints(out), 0)
                            .recv(ints(in[0]), 0)
                            .send(ints(out), 0)
                            .recv(ints(in[1]), 0));
      CHECK(rank.get(in[1])[0] == other + 1);
    });
  }
}

TEST_CASE("a call on the default stream, which ranks on one GPU share, does not run there") {
  simulator::gpus gpus;
  run_on(on_gpus(2), [&](gpu_rank& rank) {
    buffer data = rank.put({1});
    rank.world.async().all_reduce(ints(data), sum).wait();
    // On the stream of its buffers it would need no wait.
    auto made = cost_of([&] { rank.world.all_reduce(ints(data).on(nullptr), sum); }).second;
    CHECK(made["cudaStreamWaitEvent"] >= 1);
    rank.device.synchronize(nullptr);
    CHECK(rank.get(data)[0] == 4);
  });
}

TEST_CASE("a job on another GPU leaves no context on GPU 0, from any thread") {
  simulator::gpus gpus{{.gpus = 3}};
  options chosen = on_gpus(2);
  chosen.device = device_choice::parse("cuda:1,2");
  std::vector<buffer> results = run(chosen, [](rank_context& self) -> task<buffer> {
    buffer data = self.device().full({4}, 3);
    co_await self.world().async().all_reduce(ints(data), sum);
    CHECK(self.device().to_host<int>(data)[0] == 6);
    co_return data;
  });
  results.clear();
  CHECK(!gpus.has_context(0));
}

TEST_CASE("ranks that share a GPU are told once that their calls are staged") {
  simulator::gpus gpus{{.gpus = 1}};
  options chosen = on_gpus(3);
  std::vector<std::string> logged;
  chosen.log = [&](log_level, std::string_view text) { logged.emplace_back(text); };
  run_on(chosen, [](gpu_rank& rank) {
    buffer data = rank.put({1});
    CHECK(rank.device.report().find("staged") == std::string::npos);
    rank.world.all_reduce(ints(data), sum);
    rank.world.split(0, -rank.me).all_reduce(ints(data), sum);
    CHECK(rank.get(data)[0] == 9);
    CHECK_HAS(rank.device.report(), "staged through the host, because ranks 0-2 share the GPU");
    CHECK_HAS(rank.device.report_json(), "\"staged_because\": [\n    \"ranks 0-2 share");
  });
  REQUIRE(logged.size() == 1);
  CHECK_HAS(logged[0], "because ranks 0-2 share the GPU 0000:3a:00.0");
  CHECK(gpus.calls("ncclGetUniqueId") == 0);
}

} // namespace
} // namespace launching

bool support::on_allocation() noexcept {
  launching::allocations_here += simulator::gpus::is_in_call() ? 0 : 1;
  return true;
}

void support::on_release() noexcept {}
