#pragma once

#include "cli/problem.hpp"
#include "cli/published.hpp"
#include "cli/run_record.hpp"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace pauli {

/// Everything that is printed about a job. If the job has failed, some runs may not be finished.
struct report {
  const problem& asked;
  const job_record& reached;
  int ranks = 0;
  /// What rank 0 computed on: `CPU`, or the name of a GPU.
  std::string device;
  /// The sum of each rank's peak memory for terms, in bytes. Unknown if the job has failed.
  std::optional<std::uint64_t> peak_memory;

  bool is_finished(std::size_t run) const { return reached.runs[run].is_finished(); }
  const outcome& result(std::size_t run) const { return reached.runs[run].state.so_far; }
  std::optional<published_result> published(std::size_t run) const;

  /// Observable by observable, each from its largest cutoff to its smallest.
  std::vector<std::size_t> finished_runs() const;

  /// What is to be said if truncation has dropped most of the run's weight.
  std::optional<std::string> warning(std::size_t run) const;

  /// The lines for standard error: the warnings on each observable's last result, or the first few.
  std::vector<std::string> warnings() const;
};

/// Tables for people.
std::string as_text(const report& done);

/// One line of JSON.
std::string as_json(const report& done);

/// The series of the finished runs: a row for each step, and a column for each run.
std::string as_csv(const report& done);

/// The same, with a line for each run.
std::string as_svg(const report& done);

} // namespace pauli
