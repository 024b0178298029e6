#pragma once

// docs/pauli-runs.md gives the file's format.

#include "cli/problem.hpp"
#include "cli/run_record.hpp"
#include "common/checkpoint_reader.hpp"
#include "common/file.hpp"

#include <actors/communicator.hpp>

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace pauli {

/// What a checkpoint and the job that goes on from it must have in common.
struct problem_identity {
  std::uint64_t experiment_digest = 0;
  std::uint32_t observables_crc = 0;
  std::uint32_t rules_crc = 0;
  std::uint32_t qubits = 0;
  /// The length of a whole series, or 0.
  std::uint32_t series_steps = 0;
  std::uint32_t observables = 0;
  std::uint32_t rungs = 0;
};

problem_identity identity_of(const problem& asked);

/// Shows a visitor some terms, a part at a time. It may be called more than once.
using term_reader = std::function<void(const term_visitor&)>;

/// Replaces `path` atomically. Collective; throws a `job_error`.
/// @param reached Has the same statuses on all ranks.
/// @param own This rank's terms of the runs that are under way, by the run's number.
void write_checkpoint(const actors::communicator& ranks, const std::string& path,
                      const problem_identity& identity, const job_record& reached,
                      const std::map<std::size_t, term_reader>& own);

/// One rank's view of a checkpoint. All but `verify` throw `input_error`.
class saved_job {
public:
  /// Reads all but the terms. Refuses a file that is damaged, or of another problem.
  saved_job(const std::string& path, const problem_identity& expected);

  const job_record& record() const { return record_; }

  /// Checks the terms, of which each rank reads a part. Collective; throws a `job_error`.
  void verify(const actors::communicator& ranks) const;

  /// Shows `visit` one of `parts` equal parts of a run's terms.
  void read_terms(std::size_t run, int part, int parts, const term_visitor& visit) const;

private:
  struct section {
    std::uint64_t offset = 0;
    std::uint64_t terms = 0;
    std::uint32_t crc = 0;
  };

  std::uint64_t term_bytes() const;
  void require_same(const problem_identity& expected) const;
  void require_sound_table() const;

  app::open_file file_;
  app::checkpoint_reader input_;
  problem_identity identity_;
  job_record record_;
  /// One for each run.
  std::vector<section> sections_;
};

} // namespace pauli
