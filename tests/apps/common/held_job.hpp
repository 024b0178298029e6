#pragma once

#include "apps/common/checks.hpp"
#include "common/file.hpp"

#include <future>
#include <string>

namespace app_checks {

/// Processes under `actors run` whose standard error is a pipe of 4 KiB. If they have more to say
/// than that, they cannot end before the test reads on.
class held_job {
public:
  held_job(int processes, const words& command);

  /// Reads standard error until `count` more lines have come.
  void await_lines(int count);

  /// These need the process to have started, as it has once the job has done anything.
  void signal_process(int process, int signal) const;

  /// No thread of the process then goes on before it has handled the signal.
  void signal_each_thread(int process, int signal) const;

  /// Reads to the end. The result has all of standard error.
  support::program_result finish();

private:
  int id_of(int process) const;

  support::scratch_folder folder_;
  std::string pipe_;
  /// Keeps the pipe from ending before the job has.
  app::open_file writer_;
  std::future<support::program_result> ended_;
  /// It closes first, so that a job that a failed test has abandoned is not held for ever.
  app::open_file reader_;
  std::string said_;
};

/// Runs one process with much to say, and sends it SIGTERM after its first line.
support::program_result run_terminated(const words& command);

/// Runs one process that reads the pipe `path`, which this makes. It gets `signal` while it waits
/// for the pipe's `content`, and so before its first step. Afterwards `path` is a plain file.
support::program_result run_signalled(const words& command, int signal, const std::string& path,
                                      const std::string& content);

} // namespace app_checks
