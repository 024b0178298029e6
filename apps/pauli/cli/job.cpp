#include "cli/job.hpp"

#include "cli/memory_budget.hpp"
#include "cli/progress_bar.hpp"
#include "cli/report.hpp"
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

report run_rank(actors::rank_context& self, const circuit& source, const observable& measured,
                const truncation& rules) {
  actors::communicator& world = self.world();
  memory_budget budget{self.device().usage().limit, world.split_by_host("host").size()};
  progress_bar bar{STDERR_FILENO, source.gates.size()};
  auto start = std::chrono::steady_clock::now();
  report done;
  done.result = propagate(world, source, measured, rules,
                          *make_host_store(world, source.qubits, rules, budget),
                          [&](std::size_t gates_done, std::int64_t terms) {
                            if (world.rank() == 0)
                              bar.show(gates_done, terms);
                          });
  done.peak_memory = world.all_reduce_value(budget.peak(), actors::sum, "peak memory");
  done.seconds = std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
  if (world.rank() == 0)
    done.published = find_published(source, measured, rules);
  done.qubits = source.qubits;
  done.gates = source.gates.size();
  done.ranks = world.size();
  return done;
}

} // namespace

void run_job(app::program& program, const settings& chosen) {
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
    report done = run_rank(self, source, measured, chosen.rules);
    return chosen.job.format == app::output_format::json ? as_json(done) : as_text(done);
  };
  try {
    program.run(chosen.job.options, body);
  } catch (const std::bad_alloc&) {
    throw std::runtime_error{"out of memory; raise --cutoff or set --max-terms"};
  }
}

} // namespace pauli
