#include "cli/job.hpp"

#include "cli/memory_budget.hpp"
#include "cli/progress_bar.hpp"
#include "cli/report.hpp"
#include "device/back_end.hpp"
#include "device/device_store.hpp"
#include "engine/host_store.hpp"
#include "engine/propagate.hpp"
#include "input/input_error.hpp"
#include "input/observable_reader.hpp"
#include "input/qasm_reader.hpp"
#include "input/text_file.hpp"

#include <actors/actors.hpp>

#include <chrono>
#include <exception>
#include <new>

#include <unistd.h>

namespace pauli {

namespace {

circuit load_circuit(const settings& chosen) {
  if (chosen.kicked_ising_steps)
    return kicked_ising(*chosen.kicked_ising_steps, chosen.kick_angle);
  return read_qasm(read_text_file(chosen.circuit_path), chosen.circuit_path);
}

observable load_observable(const std::string& argument, int qubits) {
  if (!argument.starts_with('@'))
    return read_observable(argument, "--observable", text_origin::option, qubits);
  std::string path = argument.substr(1);
  if (path.empty())
    throw input_error{"--observable", "expected a file's name after '@'"};
  return read_observable(read_text_file(path), path, text_origin::file, qubits);
}

/// The outcome, and the time that it took.
report timed_run(actors::communicator& world, const circuit& source, const observable& measured,
                 const truncation& rules, term_store& store) {
  progress_bar bar{STDERR_FILENO, source.gates.size()};
  auto start = std::chrono::steady_clock::now();
  report done;
  done.result = propagate(world, source, measured, rules, store,
                          [&](std::size_t gates_done, std::int64_t terms) {
                            if (world.rank() == 0)
                              bar.show(gates_done, terms);
                          });
  done.seconds = std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
  return done;
}

report run_rank(actors::rank_context& self, const circuit& source, const observable& measured,
                const truncation& rules, const back_end* system) {
  actors::communicator& world = self.world();
  actors::device_context& device = self.device();
  report done;
  if (system != nullptr && system->is_gpu == (device.kind() == actors::device_kind::cuda)) {
    try {
      done = timed_run(world, source, measured, rules,
                       *make_device_store(world, source.qubits, rules, device, *system));
    } catch (const actors::memory_error& error) {
      throw budget_error{std::string{"the terms do not fit: "} + error.what() +
                         "; raise --cutoff or --device-memory, or set --max-terms"};
    }
    done.peak_memory = device.usage().peak;
  } else {
    memory_budget budget{device.usage().limit, world.split_by_host("host").size()};
    done = timed_run(world, source, measured, rules,
                     *make_host_store(world, source.qubits, rules, budget));
    done.peak_memory = budget.peak();
  }
  done.peak_memory = world.all_reduce_value(done.peak_memory, actors::sum, "peak memory");
  if (world.rank() == 0)
    done.published = find_published(source, measured, rules);
  done.qubits = source.qubits;
  done.gates = source.gates.size();
  done.ranks = world.size();
  done.device = device.name();
  return done;
}

/// Without kernels, the choice `auto` can only mean the CPU.
actors::options without_gpu(actors::options options) {
  if (options.device && options.device->kind() == actors::device_kind::cuda)
    throw std::runtime_error{"--device: this build has no CUDA kernels, which need nvcc"};
  options.device = actors::device_choice::cpu();
  return options;
}

} // namespace

void run_job(app::program& program, const settings& chosen, const back_end* system) {
  actors::options options =
      system != nullptr ? chosen.job.options : without_gpu(chosen.job.options);
  // The ranks of a process read one copy of the input. A failure waits until all can hear of it.
  circuit source;
  observable measured;
  std::exception_ptr failure;
  try {
    source = load_circuit(chosen);
    measured = load_observable(chosen.observable, source.qubits);
  } catch (const input_error&) {
    failure = std::current_exception();
  }
  auto body = [&](actors::rank_context& self) {
    app::require_success(
        self.world(),
        [&] {
          if (failure)
            std::rethrow_exception(failure);
        },
        "reading the input");
    report done = run_rank(self, source, measured, chosen.rules, system);
    return chosen.job.format == app::output_format::json ? as_json(done) : as_text(done);
  };
  try {
    program.run(options, body);
  } catch (const std::bad_alloc&) {
    throw std::runtime_error{"out of memory; raise --cutoff or set --max-terms"};
  }
}

} // namespace pauli
