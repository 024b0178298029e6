// The `actors` command.

#include "commands.hpp"

#include <actors/report.hpp>

#include <CLI/CLI.hpp>

#include <cstdio>

namespace {

int dispatch(int argc, char** argv) {
  CLI::App app{"Tools for jobs that run on libactors."};
  app.set_version_flag("--version", ACTORS_VERSION);
  app.require_subcommand(1);

  std::string path;
  std::size_t calls = 16;
  CLI::App* explain =
      app.add_subcommand("explain", "Print a saved report with the ranks' histories");
  explain->add_option("FILE", path, "A report saved by ACTORS_REPORT, or - for standard input")
      ->required();
  explain->add_option("--calls", calls, "Rows of history to show")
      ->check(CLI::Range(1, 1'000'000))
      ->capture_default_str();
  explain->callback([&] { command::explain(path, calls); });

  app.add_subcommand("info", "Print versions, devices, transports and memory budgets")
      ->callback([] { std::fputs(actors::system_report().c_str(), stdout); });

  CLI11_PARSE(app, argc, argv);
  return 0;
}

} // namespace

int main(int argc, char** argv) {
  try {
    return dispatch(argc, argv);
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "actors: %s\n", failure.what());
    return 1;
  }
}
