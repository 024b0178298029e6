#pragma once

// The test suite "gpus" runs on simulated GPUs, or on the real ones if ACTORS_TEST_REAL_GPUS is
// set. It may then also be started by `actors run`.

#include "device/gpu.hpp"
#include "device/gpu_jobs.hpp"
#include "simulator/simulator.hpp"
#include "support/placements.hpp"
#include "support/program.hpp"

namespace support {

/// Is given the options of one process of a job, and the number of ranks in all of them.
using job_test = std::function<void(const actors::options& chosen, int size)>;

inline void each_real_job(int least, const job_test& test) {
  actors::detail::gpu_survey survey = actors::detail::survey_gpus();
  int gpus = std::min(8, static_cast<int>(survey.gpus.size()));
  if (gpus == 0) {
    skip("there is no GPU: " + survey.absence);
  } else if (const char* processes = std::getenv("ACTORS_PROCESSES")) {
    REQUIRE(std::stoi(processes) >= least);
    test(on_gpus(1), std::stoi(processes));
  } else {
    // With two more ranks than GPUs, the calls are staged.
    for (int ranks : {gpus, gpus + 2})
      if (ranks >= least)
        test(on_gpus(ranks), ranks);
  }
}

/// Calls `test` for jobs of at least `least` ranks: some through NCCL, and some staged.
inline void each_gpu_job(int least, const job_test& test) {
  if (std::getenv("ACTORS_TEST_REAL_GPUS") != nullptr) {
    each_real_job(least, test);
    return;
  }
  struct job {
    std::vector<int> processes;
    simulator::settings gpus;
    actors::transport_kind transport = actors::transport_kind::shared;
  };
  unsigned seed = 0;
  for (job each : std::vector<job>{{{1}, {.gpus = 1}},
                                   {{2}, {.gpus = 2}},
                                   {{2}, {.gpus = 2, .forces_non_blocking = true}},
                                   {{3}, {.gpus = 3}, actors::transport_kind::mailbox},
                                   {{8}, {.gpus = 8}},
                                   {{4}, {.gpus = 2}},
                                   {{2}, {.gpus = 2, .has_nccl = false}},
                                   {{2, 1}, {.gpus = 1}}}) {
    int size = each.processes.front() + static_cast<int>(each.processes.size()) - 1;
    each.gpus.seed = ++seed;
    each.gpus.order = seed % 2 == 0 ? simulator::schedule::shuffled : simulator::schedule::latest;
    if (size < least)
      continue;
    INFO(size, " ranks on ", each.gpus.gpus, " simulated GPUs, seed ", seed);
    simulator::gpus gpus{each.gpus};
    actors::options chosen = on_gpus(size);
    chosen.transport = each.transport;
    if (each.processes.size() == 1) {
      test(chosen, size);
      continue;
    }
    for (const std::exception_ptr& thrown : in_each_process(
             tickets_for(chosen, each.processes), [&](const auto& own) { test(own, size); }))
      if (thrown)
        std::rethrow_exception(thrown);
  }
}

inline void on_each_job(const gpu_body& body, int least = 1) {
  each_gpu_job(least, [&](const actors::options& chosen, int /*size*/) { run_on(chosen, body); });
}

} // namespace support
