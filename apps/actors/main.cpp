// The `actors` command.

#include "commands.hpp"

#include <actors/experimental/launcher_state.hpp>
#include <actors/report.hpp>

#include <CLI/CLI.hpp>

#include <cmath>
#include <cstdio>

namespace {

constexpr double longest_grace = 1e6;

int dispatch(int argc, char** argv) {
  CLI::App app{"Tools for jobs that run on libactors."};
  app.set_version_flag("--version", ACTORS_VERSION);
  app.require_subcommand(1);

  command::launch_request launch;
  CLI::App* run = app.add_subcommand("run", "Run a program as one job of several local processes");
  run->add_option("-n,--processes", launch.processes, "How many")
      ->check(CLI::Range(1, static_cast<int>(actors::experimental::launcher_state::most_processes)))
      ->required();
  run->add_flag("--prefix", launch.prefixes_output, "Start each line of output with its rank");
  run->add_option("--grace", launch.grace,
                  "Seconds that the processes get to end after SIGTERM, SIGHUP or Ctrl-C")
      ->check(CLI::Range(0.0, longest_grace))
      ->capture_default_str();
  run->add_option("PROGRAM", launch.words, "The program and its arguments")->required();
  run->positionals_at_end();
  int status = 0;
  run->callback([&] {
    if (std::isnan(launch.grace))
      throw CLI::ValidationError{"--grace", "it must be a number"};
    status = command::run(launch);
  });

  command::check_request unchanged;
  CLI::App* check = app.add_subcommand(
      "check", "Check the collectives of an unchanged MPI program; put it after mpirun's options");
  check->add_flag("--wait", unchanged.waits_for_agreement,
                  "Hold each collective until its ranks agree, so that a bad one writes nothing");
  check->add_option("--mpi", unchanged.mpi, "The ABI of an MPI that is not recognised")
      ->check(CLI::IsMember({"openmpi", "mpich"}));
  check->add_option("PROGRAM", unchanged.words, "The program and its arguments")->required();
  check->positionals_at_end();
  check->callback([&] { command::check(unchanged); });

  std::optional<int> pid;
  CLI::App* look = app.add_subcommand("status", "Show where each rank of a running job is");
  look->add_option("PID", pid, "A process of the job, or its launcher; by default, all jobs")
      ->check(CLI::PositiveNumber);
  bool with_stacks = false;
  look->add_flag("--stacks", with_stacks, "Also show each rank's stack, host and process id");
  look->callback([&] {
    std::fputs((with_stacks ? actors::job_stacks(pid) : actors::job_status(pid)).c_str(), stdout);
  });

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
  return status;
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
