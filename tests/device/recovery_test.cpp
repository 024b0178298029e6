// Jobs on simulated GPUs that span processes, or go on after a verdict. Most processes are threads.

#include "device/gpu_jobs.hpp"
#include "simulator/simulator.hpp"
#include "support/placements.hpp"
#include "support/program.hpp"

#include <algorithm>
#include <csignal>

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
  simulator::gpus gpus{{.gpus = 4, .finalizes_together = false}};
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

TEST_CASE("without staging, two processes that pick one GPU are both named before NCCL starts") {
  simulator::gpus gpus{{.gpus = 1}};
  in_each_process(tickets_for(without_staging(on_gpus(1)), {1, 1}), [](const actors::options& own) {
    outcome end = outcome_of(own, [](gpu_rank& rank) { device_sum(rank, rank.world); });
    CHECK(end.suspects == std::vector{0, 1});
    CHECK_HAS(end.report, "share the GPU");
  });
  CHECK(gpus.calls("ncclGetUniqueId") == 0);
}

// Each process has a simulator of its own. The first has ranks 0 and 1, and the second rank 2.
TEST_CASE("one process of a job in which the second is killed" * doctest::skip()) {
  bool is_victim = std::getenv("ACTORS_PROCESS") == std::string{"1"};
  simulator::gpus gpus{{.gpus = 3, .elsewhere = is_victim ? std::vector{0, 1} : std::vector{2}}};
  gpus.before_call(std::getenv("ACTORS_TEST_KILL_IN"), 2, [] { std::raise(SIGKILL); });
  run_on(on_gpus(is_victim ? 1 : 2), [](gpu_rank& rank) {
    CHECK(fault_in_sum(rank) == actors::fault::lost);
    std::cout << "the survivors' sum is " + std::to_string(device_sum(rank, rank.world.shrink())) +
                     "\n"
              << std::flush;
  });
}

TEST_CASE("a real process is killed inside NCCL, and the others shrink and go on") {
#if defined(ACTORS_TEST_HAS_APPS)
  for (std::string function : {"ncclGetVersion", "ncclCommInitRankConfig", "ncclAllReduce"}) {
    program_result ended = run_program(
        {program_path("actors"), "run", "-n", "2", std::filesystem::read_symlink("/proc/self/exe"),
         "--no-skip", "--test-case=one process of a job in which the second is killed"},
        {"ACTORS_TEST_KILL_IN=" + function});
    INFO(function, ": ", ended.err);
    CHECK_HAS(ended.out, "the survivors' sum is 3");
    CHECK_HAS(ended.out, "Status: SUCCESS");
  }
#else
  skip("the command `actors` is not built");
#endif
}

} // namespace
} // namespace recovering
