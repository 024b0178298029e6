// Only the benchmark's use of CUDA and NCCL counts here. Simulated times mean nothing.

#include "device/cuda/entry_points.hpp"
#include "device/gpu_jobs.hpp"
#include "gpu_comparison.hpp"
#include "simulator/simulator.hpp"
#include "support/placements.hpp"

#include <array>
#include <atomic>
#include <thread>

namespace latency_bench {
namespace {

using namespace support;
using actors::detail::cuda;

std::atomic<int> plain_waits = 0;

void wait_on_simulator(actors::stream_handle stream) {
  ++plain_waits;
  cudaEvent_t end = nullptr;
  CHECK(cuda().cudaEventCreateWithFlags(&end, cudaEventDisableTiming) == cudaSuccess);
  CHECK(cuda().cudaEventRecord(end, stream) == cudaSuccess);
  while (cuda().cudaEventQuery(end) == cudaErrorNotReady)
    std::this_thread::yield();
  CHECK(cuda().cudaEventDestroy(end) == cudaSuccess);
}

TEST_CASE("the benchmark times the host's waits both checked and plain, and reports them once") {
  simulator::gpus gpus;
  std::array<std::vector<bench::latency>, 2> found;
  auto play = [&](const actors::options& own) {
    found.at(own.ticket.value().process) =
        bench::compare_latencies_on_gpus(own, 1, cuda().find_in_nccl, wait_on_simulator);
  };
  for (const std::exception_ptr& thrown : in_each_process(tickets_for(on_gpus(1), {1, 1}), play))
    CHECK(thrown == nullptr);
  REQUIRE(found[0].size() == 2);
  CHECK(found[0][0].name == "queue");
  CHECK(found[0][1].name == "synchronize");
  CHECK(found[1].empty());
  // On each rank, two rounds of each measure warm up.
  constexpr int queued = (2 + 1) * 100;
  constexpr int waits = 2 + 15;
  CHECK(plain_waits.exchange(0) == 2 * waits);
  CHECK(gpus.calls("ncclAllReduce") >= 2 * 2 * (queued + waits));
}

} // namespace
} // namespace latency_bench
