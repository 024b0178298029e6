#include "cli/job.hpp"

#include "cli/memory_budget.hpp"
#include "cli/progress_bar.hpp"
#include "engine/propagate.hpp"
#include "input/input_error.hpp"
#include "input/observable_reader.hpp"
#include "input/qasm_reader.hpp"
#include "input/text_file.hpp"

#include <actors/actors.hpp>

#include <chrono>
#include <exception>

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

std::optional<report> run_rank(actors::rank_context& self, const circuit& source,
                               const observable& measured, const truncation& rules) {
  actors::communicator& world = self.world();
  memory_budget budget{self.device().usage().limit, world.split_by_host("host").size()};
  progress_bar bar{STDERR_FILENO, source.gates.size()};
  auto start = std::chrono::steady_clock::now();
  report done;
  done.result = propagate(world, source, measured, rules, budget,
                          [&](std::size_t gates_done, std::int64_t terms) {
                            if (world.rank() == 0)
                              bar.show(gates_done, terms);
                          });
  done.peak_memory = world.all_reduce_value(budget.peak(), actors::sum, "peak memory");
  if (world.rank() != 0)
    return std::nullopt;
  done.seconds = std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
  done.published = find_published(source, measured, rules);
  done.qubits = source.qubits;
  done.gates = source.gates.size();
  done.ranks = world.size();
  return done;
}

} // namespace

std::optional<report> run_job(const settings& chosen) {
  const circuit source = load_circuit(chosen);
  const observable measured = load_observable(chosen.observable, source.qubits);
  actors::options options;
  options.ranks = chosen.ranks;
  options.device = actors::device_choice::cpu();
  options.host_memory = chosen.host_memory;
  try {
    auto body = [&](actors::rank_context& self) {
      return run_rank(self, source, measured, chosen.rules);
    };
    return actors::run(options, body).front();
  } catch (const actors::group_error& error) {
    // A rank's own message, such as a full budget, says more than that the rank failed.
    if (error.cause())
      std::rethrow_exception(error.cause());
    throw;
  }
}

} // namespace pauli
