#include "cli/command_line.hpp"

#include "common/command_line.hpp"
#include "input/input_error.hpp"
#include "input/quantity.hpp"

#include <string>

namespace pauli {

namespace {

constexpr int most_steps = 10'000;
constexpr std::int64_t most_terms = 1'000'000'000'000;

constexpr const char* examples = R"(Examples:
  actors-pauli --kicked-ising 20 --observable Z62 --cutoff 2^-12
  actors-pauli circuit.qasm --observable "0.5 Z0 Z1 - 0.25 X2" --cutoff 1e-6 --json)";

void add_problem_options(app::command_line& line, settings& chosen) {
  line.add_text({"CIRCUIT", "FILE", "An OpenQASM 2 file"}, chosen.circuit_path);
  line.add_text({"--observable", "SUM", "Such as \"0.5 Z0 Z1 - X2\", or @FILE"}, chosen.observable);
  line.require("--observable");
  line.add_value({"--kicked-ising", "STEPS", "Generate the 127-qubit kicked Ising circuit instead"},
                 [&](const std::string& text, const std::string& name) {
                   chosen.kicked_ising_steps =
                       static_cast<int>(read_count(text, name, 0, most_steps));
                 });
  line.excludes("--kicked-ising", "CIRCUIT");
  line.add_value({"--kick-angle", "ANGLE", "The angle of its rx gates (default: 7*pi/32)"},
                 [&](const std::string& text, const std::string& name) {
                   chosen.kick_angle = read_real(text, name);
                 });
  line.needs("--kick-angle", "--kicked-ising");
}

void add_truncation_options(app::command_line& line, truncation& rules) {
  line.add_value({"--cutoff", "NUMBER", "Drop terms up to this size, e.g. 2^-12 (default: 0)"},
                 [&](const std::string& text, const std::string& name) {
                   rules.cutoff = read_real(text, name);
                   if (rules.cutoff < 0)
                     throw input_error{name, "it cannot be negative"};
                 });
  line.add_value({"--max-weight", "QUBITS", "Drop terms that act on more qubits than this"},
                 [&](const std::string& text, const std::string& name) {
                   rules.max_weight = static_cast<int>(read_count(text, name, 0, max_qubits));
                 });
  line.add_value({"--max-terms", "COUNT", "Keep only this many terms, the largest"},
                 [&](const std::string& text, const std::string& name) {
                   rules.max_terms = read_count(text, name, 1, most_terms);
                 });
}

void add_device_options(app::command_line& line, actors::options& options) {
  line.add_value({"--device", "CHOICE", "cpu, cuda, cuda:LIST or auto (default: cpu)"},
                 [&](const std::string& text, const std::string& name) {
                   options.device = app::read_parsed<actors::device_choice>(text, name);
                 });
  line.add_value({"--device-memory", "SIZE", "Per GPU, such as 4GiB (default: 80% of available)"},
                 [&](const std::string& text, const std::string& name) {
                   options.device_memory = app::read_parsed<actors::budget>(text, name);
                 });
}

} // namespace

std::optional<settings> read_command_line(int argc, const char* const* argv) {
  app::command_line line{
      "actors-pauli",
      "Computes the expectation of an observable after a quantum circuit, by Pauli "
      "propagation.",
      examples};
  settings chosen;
  add_problem_options(line, chosen);
  add_truncation_options(line, chosen.rules);
  add_device_options(line, chosen.job.options);
  line.add_job_options(chosen.job);
  if (!line.parse(argc, argv))
    return std::nullopt;
  if (chosen.circuit_path.empty() && !chosen.kicked_ising_steps)
    throw app::command_line_error{"give a circuit file, or --kicked-ising STEPS"};
  return chosen;
}

} // namespace pauli
