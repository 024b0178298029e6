#include "common/command_line.hpp"

#include "common/input_error.hpp"
#include "common/text.hpp"

#include <CLI/CLI.hpp>

#include <charconv>

namespace app {

namespace {

constexpr int most_ranks = 4096;

} // namespace

struct command_line::parser : CLI::App {
  using CLI::App::App;
};

command_line::command_line(const std::string& program, const std::string& summary,
                           const std::string& examples)
    : parser_{std::make_unique<parser>(summary, program)} {
  parser_->set_version_flag("--version", program + " " ACTORS_VERSION);
  parser_->footer(examples);
}

command_line::~command_line() = default;

void command_line::add_value(const option_help& help, const value_reader& read) {
  auto forward = [name = help.name, read](const std::string& text) { read(text, name); };
  parser_->add_option_function<std::string>(help.name, forward, help.meaning)
      ->type_name(help.placeholder);
}

void command_line::add_repeated(const option_help& help, const value_reader& read) {
  auto forward = [name = help.name, read](const CLI::results_t& texts) {
    for (const std::string& text : texts)
      read(text, name);
    return true;
  };
  parser_->add_option(help.name, CLI::callback_t{forward}, help.meaning)
      ->type_name(help.placeholder)
      ->take_all();
}

void command_line::add_flag(const std::string& name, const std::string& meaning, bool& is_given) {
  parser_->add_flag_callback(name, [&is_given] { is_given = true; }, meaning);
}

void command_line::add_text(const option_help& help, std::string& text) {
  add_value(help, [&text](const std::string& given, const std::string&) { text = given; });
}

void command_line::add_texts(const option_help& help, std::vector<std::string>& texts) {
  parser_->add_option(help.name, texts, help.meaning)->type_name(help.placeholder);
}

void command_line::add_path(const std::string& name, const std::string& meaning,
                            std::string& path) {
  add_value({name, "FILE", meaning}, [&path](const std::string& text, const std::string& option) {
    path = read_path(text, option);
  });
}

void command_line::add_plot_option(const std::string& meaning, std::string& path) {
  add_value({"--plot", "FILE.svg", meaning},
            [&path](const std::string& text, const std::string& name) {
              if (text.size() < 4 || !same_letters(text.substr(text.size() - 4), ".svg"))
                throw input_error{name, "the file's name must end in .svg"};
              path = text;
            });
}

void command_line::add_checkpoint_options(checkpoint_settings& chosen) {
  add_path("--checkpoint", "Save the run on the way, on SIGUSR1 or SIGTERM, and at the end",
           chosen.path);
  add_path("--restart", "Go on from a checkpoint", chosen.restart_path);
  add_flag("--recover", "If a process dies, let the others go on from the last checkpoint",
           chosen.recovers);
}

void command_line::add_job_options(job_settings& job) {
  add_value({"--ranks", "COUNT", "Ranks in this process (default: one a core; 1 under a launcher)"},
            [&job](const std::string& text, const std::string& name) {
              job.options.ranks = read_whole(text, name, 1, most_ranks);
            });
  add_value({"--host-memory", "SIZE", "Per host, such as 4GiB (default: 80% of available)"},
            [&job](const std::string& text, const std::string& name) {
              job.options.host_memory = read_parsed<actors::budget>(text, name);
            });
  parser_->add_flag_callback(
      "--json", [&job] { job.format = output_format::json; }, "Print the result as JSON");
}

void command_line::require(const std::string& name) {
  parser_->get_option(name)->required();
}

void command_line::needs(const std::string& name, const std::string& other) {
  parser_->get_option(name)->needs(parser_->get_option(other));
}

void command_line::excludes(const std::string& name, const std::string& other) {
  parser_->get_option(name)->excludes(parser_->get_option(other));
}

bool command_line::parse(int argc, const char* const* argv) {
  try {
    parser_->parse(argc, argv);
    return true;
  } catch (const CLI::Success& request) {
    parser_->exit(request);
    return false;
  } catch (const CLI::ParseError& error) {
    throw command_line_error{error.what()};
  } catch (const input_error& error) {
    throw command_line_error{error.what()};
  }
}

int read_whole(std::string_view text, std::string_view option, int lowest, int highest) {
  int value = 0;
  auto [rest, failure] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (failure != std::errc{} || rest != text.data() + text.size() || value < lowest ||
      value > highest)
    throw input_error{option, fmt::format("{} is not a whole number from {} to {}", shown(text),
                                          lowest, highest)};
  return value;
}

std::string read_path(std::string_view text, std::string_view option) {
  if (text.empty())
    throw input_error{option, "the file's name is empty"};
  return std::string{text};
}

std::size_t read_choice(std::string_view text, std::string_view option,
                        std::initializer_list<std::string_view> choices) {
  std::string listed;
  for (const std::string_view& choice : choices) {
    if (same_letters(text, choice))
      return &choice - choices.begin();
    listed.append(listed.empty() ? "" : ", ").append(choice);
  }
  throw input_error{option, fmt::format("{} is none of {}", shown(text), listed)};
}

} // namespace app
