// Jobs on simulated GPUs that span processes, or go on after a verdict. The processes are threads.

#include "device/gpu_jobs.hpp"
#include "simulator/simulator.hpp"
#include "support/placements.hpp"

#include <algorithm>

namespace recovering {
namespace {

using namespace support;

int device_sum(gpu_rank& rank, const actors::communicator& group) {
  actors::buffer data = rank.put({rank.me + 1});
  group.all_reduce(ints(data), actors::sum);
  return rank.get(data).front();
}

std::optional<actors::fault> fault_in_sum(gpu_rank& rank) {
  try {
    device_sum(rank, rank.world);
  } catch (const actors::group_error& error) {
    return error.kind();
  }
  return std::nullopt;
}

TEST_CASE("survivors use their GPUs again after a shrink, though NCCL was aborted in a call") {
  simulator::gpus gpus{{.gpus = 3}};
  outcome end = outcome_of(on_gpus(3), [&](gpu_rank& rank) {
    CHECK(device_sum(rank, rank.world) == 6);
    if (rank.me == 1)
      gpus.fail_call("ncclAllReduce", 1, 1);
    if (rank.me == 1)
      device_sum(rank, rank.world);
    CHECK(fault_in_sum(rank) == actors::fault::failed);
    actors::communicator survivors = rank.world.shrink();
    CHECK(device_sum(rank, survivors) == 4);
    CHECK(device_sum(rank, survivors) == 4);
  });
  CHECK(end.report == "");
  CHECK(gpus.calls("ncclCommAbort") >= 3);
}

TEST_CASE("buffers in messages go from GPU to GPU within a process, and otherwise by the host") {
  simulator::gpus gpus{{.gpus = 3}};
  auto play = [](const actors::options& own) { run_on(own, pass_buffers_round); };
  for (const std::exception_ptr& thrown : in_each_process(tickets_for(on_gpus(1), {2, 1}), play))
    CHECK(thrown == nullptr);
  CHECK(gpus.calls("cudaMemcpyPeerAsync") == 2);
}

TEST_CASE("processes take a GPU each by local rank, and use it on after losing two of them") {
  simulator::gpus gpus{{.gpus = 4}};
  auto thrown =
      in_each_process(tickets_for(on_gpus(1), {1, 1, 1, 1}), [](const actors::options& own) {
        actors::group part{own};
        auto run = [&](const gpu_body& body) {
          part.submit([&](actors::rank_context& self) {
                gpu_rank rank{self};
                body(rank);
              })
              .get();
        };
        run([](gpu_rank& rank) {
          CHECK(rank.device.index() == rank.me);
          CHECK(device_sum(rank, rank.world) == 10);
        });
        for (auto [leaver, total] : {std::pair{0, 9}, {2, 6}}) {
          if (own.ticket.value().process == leaver)
            return;
          run([expected = total](gpu_rank& rank) {
            CHECK(fault_in_sum(rank) == actors::fault::lost);
            CHECK(device_sum(rank, rank.world.shrink()) == expected);
          });
        }
      });
  CHECK(std::ranges::count(thrown, std::exception_ptr{}) == 4);
}

TEST_CASE("two processes that pick one GPU are both named before NCCL starts") {
  simulator::gpus gpus{{.gpus = 1}};
  in_each_process(tickets_for(on_gpus(1), {1, 1}), [](const actors::options& own) {
    outcome end = outcome_of(own, [](gpu_rank& rank) { device_sum(rank, rank.world); });
    CHECK(end.suspects == std::vector{0, 1});
    CHECK_HAS(end.report, "share the GPU");
  });
  CHECK(gpus.calls("ncclGetUniqueId") == 0);
}

} // namespace
} // namespace recovering
