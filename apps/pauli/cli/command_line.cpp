#include "cli/command_line.hpp"

#include "input/input_error.hpp"
#include "input/quantity.hpp"

#include <CLI/CLI.hpp>

#include <functional>
#include <string>

namespace pauli {

namespace {

constexpr int most_steps = 10'000;
constexpr int most_ranks = 4096;
constexpr std::int64_t most_terms = 1'000'000'000'000;

constexpr const char* examples = R"(Examples:
  actors-pauli --kicked-ising 20 --observable Z62 --cutoff 2^-12
  actors-pauli circuit.qasm --observable "0.5 Z0 Z1 - 0.25 X2" --cutoff 1e-6 --json)";

/// Takes an option's value and its name.
using value_reader = std::function<void(const std::string&, const std::string&)>;

CLI::Option* add_value(CLI::App& app, const std::string& name, const std::string& placeholder,
                       const std::string& help, const value_reader& read) {
  auto forward = [name, read](const std::string& text) { read(text, name); };
  return app.add_option_function<std::string>(name, forward, help)->type_name(placeholder);
}

void add_problem_options(CLI::App& app, settings& chosen) {
  CLI::Option* file =
      app.add_option("CIRCUIT", chosen.circuit_path, "An OpenQASM 2 file")->type_name("FILE");
  app.add_option("--observable", chosen.observable, "Such as \"0.5 Z0 Z1 - X2\", or @FILE")
      ->type_name("SUM")
      ->required();
  CLI::Option* generated = add_value(
      app, "--kicked-ising", "STEPS", "Generate the 127-qubit kicked Ising circuit instead",
      [&](const std::string& text, const std::string& name) {
        chosen.kicked_ising_steps = static_cast<int>(read_count(text, name, 0, most_steps));
      });
  generated->excludes(file);
  add_value(app, "--kick-angle", "ANGLE", "The angle of its rx gates (default: 7*pi/32)",
            [&](const std::string& text, const std::string& name) {
              chosen.kick_angle = read_real(text, name);
            })
      ->needs(generated);
}

void add_truncation_options(CLI::App& app, truncation& rules) {
  add_value(app, "--cutoff", "NUMBER", "Drop terms up to this size, e.g. 2^-12 (default: 0)",
            [&](const std::string& text, const std::string& name) {
              rules.cutoff = read_real(text, name);
              if (rules.cutoff < 0)
                throw input_error{name, "it cannot be negative"};
            });
  add_value(app, "--max-weight", "QUBITS", "Drop terms that act on more qubits than this",
            [&](const std::string& text, const std::string& name) {
              rules.max_weight = static_cast<int>(read_count(text, name, 0, max_qubits));
            });
  add_value(app, "--max-terms", "COUNT", "Keep only this many terms, the largest",
            [&](const std::string& text, const std::string& name) {
              rules.max_terms = read_count(text, name, 1, most_terms);
            });
}

void add_job_options(CLI::App& app, settings& chosen) {
  add_value(app, "--ranks", "COUNT", "Ranks in this process (default: one for each core)",
            [&](const std::string& text, const std::string& name) {
              chosen.ranks = static_cast<int>(read_count(text, name, 1, most_ranks));
            });
  add_value(app, "--host-memory", "SIZE", "Per host, such as 4GiB (default: 80% of available)",
            [&](const std::string& text, const std::string& name) {
              chosen.host_memory = read_budget(text, name);
            });
  app.add_flag_callback(
      "--json", [&] { chosen.format = output_format::json; }, "Print the result as JSON");
}

} // namespace

std::optional<settings> read_command_line(int argc, const char* const* argv) {
  CLI::App app{"Computes the expectation of an observable after a quantum circuit, by Pauli "
               "propagation.",
               "actors-pauli"};
  app.set_version_flag("--version", "actors-pauli " ACTORS_PAULI_VERSION);
  app.footer(examples);
  settings chosen;
  add_problem_options(app, chosen);
  add_truncation_options(app, chosen.rules);
  add_job_options(app, chosen);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw command_line_error{error.what()};
  } catch (const input_error& error) {
    throw command_line_error{error.what()};
  }
  if (chosen.circuit_path.empty() && !chosen.kicked_ising_steps)
    throw command_line_error{"give a circuit file, or --kicked-ising STEPS"};
  return chosen;
}

} // namespace pauli
