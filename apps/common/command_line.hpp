#pragma once

#include "common/input_error.hpp"
#include "common/job_settings.hpp"

#include <actors/error.hpp>

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace app {

/// A command line that cannot be obeyed.
class command_line_error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// How an option appears in the help. A name without dashes is that of a positional argument.
struct option_help {
  std::string name;
  std::string placeholder;
  std::string meaning;
};

/// A program's options. It keeps CLI11, which is slow to compile, in one file.
class command_line {
public:
  /// Takes an option's value and its name, and throws `input_error` if the value is bad.
  using value_reader = std::function<void(const std::string&, const std::string&)>;

  command_line(const std::string& program, const std::string& summary, const std::string& examples);
  ~command_line();

  void add_value(const option_help& help, const value_reader& read);
  /// An option that may be given several times. `read` gets each value in turn.
  void add_repeated(const option_help& help, const value_reader& read);
  void add_flag(const std::string& name, const std::string& meaning, bool& is_given);
  void add_text(const option_help& help, std::string& text);
  void add_texts(const option_help& help, std::vector<std::string>& texts);
  void add_path(const std::string& name, const std::string& meaning, std::string& path);

  /// Adds `--plot`, for the name of an SVG file.
  void add_plot_option(const std::string& meaning, std::string& path);

  /// Adds `--checkpoint`, `--restart` and `--recover`.
  void add_checkpoint_options(checkpoint_settings& chosen);

  /// Adds `--ranks`, `--host-memory` and `--json`.
  void add_job_options(job_settings& job);

  void require(const std::string& name);
  void needs(const std::string& name, const std::string& other);
  void excludes(const std::string& name, const std::string& other);

  /// Returns false if the help or the version was asked for, and has been printed.
  /// Throws `command_line_error`.
  bool parse(int argc, const char* const* argv);

private:
  struct parser;

  std::unique_ptr<parser> parser_;
};

/// Reads the value of `option` as a whole number from `lowest` to `highest`.
/// This and the readers below throw `input_error`.
int read_whole(std::string_view text, std::string_view option, int lowest, int highest);

/// Refuses an empty name.
std::string read_path(std::string_view text, std::string_view option);

/// The position of `text` among `choices`, whatever its letter case.
std::size_t read_choice(std::string_view text, std::string_view option,
                        std::initializer_list<std::string_view> choices);

/// Reads one of the library's values that has a `parse`, such as a budget or a choice of devices.
template <class Value>
Value read_parsed(std::string_view text, std::string_view option) {
  try {
    return Value::parse(text);
  } catch (const actors::usage_error& problem) {
    throw input_error{option, problem.what()};
  }
}

} // namespace app
