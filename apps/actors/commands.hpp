#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace command {

/// Prints the saved report at `path`, or on standard input for "-", with `calls` rows of history.
void explain(const std::string& path, std::size_t calls);

struct launch_request {
  int processes = 1;
  bool prefixes_output = false;
  /// The seconds that the processes get to end by themselves after a signal.
  double grace = 5;
  /// The program and its arguments.
  std::vector<std::string> words;
};

/// Runs a job of local processes to its end, and returns the exit status for it.
int run(const launch_request& asked);

struct check_request {
  bool waits_for_agreement = false;
  /// "openmpi" or "mpich", or empty for the one that the program turns out to use.
  std::string mpi;
  /// The program and its arguments.
  std::vector<std::string> words;
};

/// Replaces this process with an MPI program whose collectives are checked, or throws.
[[noreturn]] void check(const check_request& asked);

} // namespace command
