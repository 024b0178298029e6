#pragma once

#include "cli/problem.hpp"

#include <actors/rank_context.hpp>

#include <atomic>
#include <exception>
#include <limits>
#include <memory>
#include <mutex>

namespace pauli {

/// The one copy of the problem that the ranks of a process have.
class shared_problem {
public:
  explicit shared_problem(const settings& chosen) : chosen_{chosen} {}

  /// Reads it, unless that has been done. Collective; throws a `job_error` if any process cannot.
  const problem& get(actors::rank_context& self, const actors::communicator& ranks);

private:
  void share_standard_input(const actors::communicator& ranks, int world_rank);
  void read_once();

  const settings& chosen_;
  std::mutex mutex_;
  /// The lowest world rank in this process.
  std::atomic<int> first_rank_ = std::numeric_limits<int>::max();
  std::atomic<bool> has_standard_input_ = false;
  std::unique_ptr<problem> problem_;
  std::exception_ptr failure_;
};

} // namespace pauli
