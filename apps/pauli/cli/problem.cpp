#include "cli/problem.hpp"

#include "cli/operator_file.hpp"
#include "input/noise_reader.hpp"
#include "input/observable_reader.hpp"
#include "input/qasm_reader.hpp"
#include "input/reset_check.hpp"
#include "input/state_reader.hpp"
#include "input/text_file.hpp"

#include <algorithm>
#include <sstream>

namespace pauli {

namespace {

experiment read_experiment(const settings& chosen) {
  experiment setup;
  setup.step = chosen.kicked_ising_steps
                   ? kicked_ising(1, chosen.kick_angle)
                   : read_qasm(read_text_file(chosen.circuit_path), chosen.circuit_path);
  std::optional<int> steps = chosen.kicked_ising_steps ? chosen.kicked_ising_steps : chosen.repeats;
  setup.repeats = steps.value_or(1);
  setup.has_series = steps.has_value();
  setup.noise = read_noise(chosen.noise, setup.step);
  if (chosen.ones)
    setup.start = read_ones(*chosen.ones, setup.step.qubits);
  if (chosen.state)
    setup.start = read_state(*chosen.state, setup.step.qubits);
  check_resets(setup, chosen.circuit_path);
  return setup;
}

std::string on_one_line(const std::string& text) {
  std::istringstream words{text};
  std::string line;
  for (std::string each; words >> each;)
    line.append(line.empty() ? "" : " ").append(each);
  return line;
}

named_observable read_named(const std::string& argument, const circuit& step, string_order order) {
  option_text given = read_option_text(argument, "--observable", limits::observable_bytes);
  require_known_operator_format(given.text, given.source);
  named_observable read{on_one_line(argument),
                        read_observable(given.text, given.source, given.origin, step, order)};
  for (const observable_term& each : read.terms)
    if (!each.factors.empty())
      read.weight += each.coefficient * each.coefficient;
  return read;
}

std::string rung_suffix(const problem& asked, std::size_t run) {
  return asked.ladder.empty() ? "" : " at " + asked.ladder[asked.rung_index(run)].name;
}

} // namespace

truncation problem::rules_of(std::size_t run) const {
  truncation own = rules;
  if (!ladder.empty())
    own.cutoff = ladder[rung_index(run)].cutoff;
  return own;
}

std::string problem::name_of(std::size_t run) const {
  return observable_of(run).name + rung_suffix(*this, run);
}

std::string problem::short_name_of(std::size_t run) const {
  return short_name(observable_of(run)) + rung_suffix(*this, run);
}

std::string short_name(const named_observable& measured) {
  constexpr std::size_t kept_start = 10;
  constexpr std::size_t kept_end = 11;
  constexpr std::string_view gap = "...";
  std::string name = measured.name;
  if (name.size() > kept_start + gap.size() + kept_end)
    name.replace(kept_start, name.size() - kept_start - kept_end, gap);
  std::ranges::replace_if(name, [](char letter) { return letter < ' ' || letter > '~'; }, '?');
  return name;
}

problem read_problem(const settings& chosen) {
  problem asked{read_experiment(chosen), {}, chosen.rules, chosen.ladder};
  for (const std::string& argument : chosen.observables)
    asked.observables.push_back(read_named(argument, asked.setup.step, chosen.order));
  return asked;
}

} // namespace pauli
