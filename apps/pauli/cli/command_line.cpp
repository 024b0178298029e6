#include "cli/command_line.hpp"

#include "common/command_line.hpp"
#include "common/replacement.hpp"
#include "input/input_error.hpp"
#include "input/quantity.hpp"

#include <algorithm>
#include <filesystem>
#include <functional>
#include <set>
#include <string>

namespace pauli {

namespace {

using word = const std::string&;

constexpr int most_steps = 1'000'000;
constexpr std::int64_t most_terms = 1'000'000'000'000;

constexpr const char* examples = R"(Examples:
  actors-pauli --kicked-ising 20 --observable Z62 --cutoffs 2^-8,2^-10,2^-12 --plot z62.svg
  actors-pauli circuit.qasm --observable "0.5 Z0 Z1 - 0.25 X2" --cutoff 1e-6 --json
  actors-pauli step.qasm --repeat 20 --noise depolarizing=0.01 --observable Z0 --observable Z1)";

void add_circuit_options(app::command_line& line, settings& chosen) {
  line.add_text({"CIRCUIT", "FILE", "An OpenQASM 2 or 3 file, or - for standard input"},
                chosen.circuit_path);
  line.add_value({"--repeat", "STEPS", "Apply the file this often, and measure after each step"},
                 [&](word text, word name) {
                   chosen.repeats = static_cast<int>(read_count(text, name, 0, most_steps));
                 });
  line.add_value({"--kicked-ising", "STEPS", "Generate the 127-qubit kicked Ising circuit instead"},
                 [&](word text, word name) {
                   chosen.kicked_ising_steps =
                       static_cast<int>(read_count(text, name, 0, most_steps));
                 });
  line.excludes("--kicked-ising", "CIRCUIT");
  line.excludes("--kicked-ising", "--repeat");
  line.add_value({"--kick-angle", "ANGLE", "The angle of its rx gates (default: 7*pi/32)"},
                 [&](word text, word name) { chosen.kick_angle = read_real(text, name); });
  line.needs("--kick-angle", "--kicked-ising");
  line.add_repeated({"--noise", "CHANNEL", "Such as depolarizing=0.01, or @FILE; may be repeated"},
                    [&](word text, word) { chosen.noise.push_back(text); });
  line.add_value({"--ones", "QUBITS", "The qubits that start in 1, such as 1,3,8-11"},
                 [&](word text, word) { chosen.ones = text; });
  line.add_value({"--state", "STATE", "A product state to start in, such as \"0-3:+ 7:1\""},
                 [&](word text, word) { chosen.state = text; });
  line.excludes("--state", "--ones");
}

void add_observable_options(app::command_line& line, settings& chosen) {
  line.add_repeated(
      {"--observable", "SUM", "Such as \"0.5 Z0 Z1 - X2\", or @FILE; may be repeated"},
      [&](word text, word) { chosen.observables.push_back(text == "-" ? "@-" : text); });
  line.require("--observable");
  line.add_value({"--order", "ORDER", "For bare strings such as IIZX: first-is-0 or last-is-0"},
                 [&](word text, word name) {
                   bool is_first = app::read_choice(text, name, {"first-is-0", "last-is-0"}) == 0;
                   chosen.order = is_first ? string_order::first_is_0 : string_order::last_is_0;
                 });
}

double read_size_of_term(word text, word option) {
  double value = read_real(text, option);
  if (value < 0)
    throw input_error{option, "it cannot be negative"};
  // Adding 0 turns -0 into 0.
  return value + 0;
}

std::vector<rung> read_ladder(word text, word option) {
  std::vector<rung> ladder;
  for (std::size_t start = 0; start <= text.size();) {
    std::size_t end = std::min(text.find(',', start), text.size());
    std::string name = text.substr(start, end - start);
    double cutoff = read_size_of_term(name, option);
    if (std::ranges::count(ladder, cutoff, &rung::cutoff) > 0)
      throw input_error{option, shown(name) + " is there twice"};
    std::erase_if(name, [](char letter) { return letter <= ' '; });
    ladder.push_back({cutoff, name});
    start = end + 1;
  }
  std::ranges::sort(ladder, std::greater{}, &rung::cutoff);
  return ladder;
}

void add_truncation_options(app::command_line& line, settings& chosen) {
  line.add_value(
      {"--cutoff", "NUMBER", "Drop terms up to this size, e.g. 2^-12 (default: 0)"},
      [&](word text, word name) { chosen.rules.cutoff = read_size_of_term(text, name); });
  line.add_value({"--cutoffs", "LIST", "Run once for each, e.g. 1e-3,1e-4,1e-5, and compare"},
                 [&](word text, word name) { chosen.ladder = read_ladder(text, name); });
  line.excludes("--cutoffs", "--cutoff");
  line.add_value({"--max-weight", "QUBITS", "Drop terms that act on more qubits than this"},
                 [&](word text, word name) {
                   chosen.rules.max_weight =
                       static_cast<int>(read_count(text, name, 0, max_qubits));
                 });
  line.add_value({"--max-terms", "COUNT", "Keep only this many terms, the largest"},
                 [&](word text, word name) {
                   chosen.rules.max_terms = read_count(text, name, 1, most_terms);
                 });
}

void add_file_options(app::command_line& line, settings& chosen) {
  line.add_path("--csv", "Write the time series as CSV; - prints it in place of the report",
                chosen.csv_path);
  line.add_plot_option("Draw the time series into this file", chosen.plot_path);
  line.add_repeated(
      {"--save-operator", "FILE", "Save the evolved operator; give one for each observable"},
      [&](word text, word name) {
        if (text == "-")
          throw input_error{name, "all ranks write it, so it needs a file"};
        chosen.operator_paths.push_back(app::read_path(text, name));
      });
  line.add_checkpoint_options(chosen.checkpoints);
  line.add_value({"--checkpoint-every", "SECONDS", "How often to save (default: 60 or more)"},
                 [&](word text, word name) {
                   chosen.checkpoint_seconds = read_real(text, name);
                   if (*chosen.checkpoint_seconds < 0)
                     throw input_error{name, "it cannot be negative"};
                 });
  line.needs("--checkpoint-every", "--checkpoint");
}

void add_device_options(app::command_line& line, actors::options& options) {
  line.add_value({"--device", "CHOICE", "cpu, cuda, cuda:LIST or auto (default: cpu)"},
                 [&](word text, word name) {
                   options.device = app::read_parsed<actors::device_choice>(text, name);
                 });
  line.add_value({"--device-memory", "SIZE", "Per GPU, such as 4GiB (default: 80% of available)"},
                 [&](word text, word name) {
                   options.device_memory = app::read_parsed<actors::budget>(text, name);
                 });
}

std::ptrdiff_t uses_of_standard_input(const settings& chosen) {
  return std::ranges::count(chosen.observables, "@-") + std::ranges::count(chosen.noise, "@-") +
         (chosen.circuit_path == "-" ? 1 : 0) + (chosen.ones == "@-" ? 1 : 0) +
         (chosen.state == "@-" ? 1 : 0);
}

std::vector<std::string> input_paths(const settings& chosen) {
  std::vector<std::string> values = chosen.observables;
  values.insert(values.end(), chosen.noise.begin(), chosen.noise.end());
  values.insert(values.end(), {chosen.ones.value_or(""), chosen.state.value_or("")});
  std::vector<std::string> paths{chosen.circuit_path};
  for (word value : values)
    if (value.starts_with('@'))
      paths.push_back(value.substr(1));
  return paths;
}

/// The same for all names of a file, whether it exists or not. Empty for what is never replaced.
std::string place_of(word path) {
  namespace fs = std::filesystem;
  std::error_code unknown;
  if (path.empty() || path == "-" || fs::is_other(path, unknown))
    return "";
  return fs::weakly_canonical(fs::absolute(path, unknown), unknown);
}

void require_distinct_files(const settings& chosen) {
  std::set<std::string> taken;
  for (word path : input_paths(chosen))
    taken.insert(place_of(path));
  if (place_of(chosen.checkpoints.restart_path) != place_of(chosen.checkpoints.path))
    taken.insert(place_of(chosen.checkpoints.restart_path));

  std::vector<std::string> outputs = chosen.operator_paths;
  outputs.insert(outputs.end(), {chosen.csv_path, chosen.plot_path, chosen.checkpoints.path});
  for (word output : outputs)
    if (!place_of(output).empty())
      for (word path : {output, app::draft_file::path_for(output)})
        if (std::string place = place_of(path); !place.empty() && !taken.insert(place).second)
          throw app::command_line_error{path + " would serve two purposes, and be overwritten"};
}

void require_consistent(const settings& chosen) {
  auto refuse_if = [](bool is_wrong, const std::string& problem) {
    if (is_wrong)
      throw app::command_line_error{problem};
  };
  refuse_if(chosen.circuit_path.empty() && !chosen.kicked_ising_steps,
            "give a circuit file, or --kicked-ising STEPS");
  refuse_if(uses_of_standard_input(chosen) > 1, "only one input can be standard input");
  refuse_if(!chosen.repeats && !chosen.kicked_ising_steps &&
                (!chosen.csv_path.empty() || !chosen.plot_path.empty()),
            "--csv and --plot need a time series: give --repeat STEPS");
  refuse_if(chosen.csv_path == "-" && chosen.job.format == app::output_format::json,
            "--csv - and --json cannot both have standard output");
  refuse_if(!chosen.operator_paths.empty() &&
                chosen.operator_paths.size() != chosen.observables.size(),
            "give --save-operator once for each --observable");
  require_distinct_files(chosen);
}

} // namespace

std::optional<settings> read_command_line(int argc, const char* const* argv) {
  app::command_line line{
      "actors-pauli",
      "Computes the expectation of an observable after a quantum circuit, by Pauli "
      "propagation.",
      examples};
  settings chosen;
  add_circuit_options(line, chosen);
  add_observable_options(line, chosen);
  add_truncation_options(line, chosen);
  add_file_options(line, chosen);
  add_device_options(line, chosen.job.options);
  line.add_job_options(chosen.job);
  if (!line.parse(argc, argv))
    return std::nullopt;
  require_consistent(chosen);
  chosen.reads_standard_input = uses_of_standard_input(chosen) > 0;
  return chosen;
}

} // namespace pauli
