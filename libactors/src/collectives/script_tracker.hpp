#pragma once

#include "actors/detail/script.hpp"
#include "protocol/call.hpp"

#include <string>

namespace actors::detail {

/// Follows one rank through a declared protocol, keeping every line at which it could be.
class script_tracker {
public:
  explicit script_tracker(script lines);

  /// Moves past `made` and returns true, or stays and returns false if it is not allowed here.
  bool accept(const call& made);

  bool may_end() const { return may_end_; }

  /// What is allowed here, for a report.
  std::string expected() const;

private:
  /// Makes the current lines those that take a call and are reached from `pending_` without one.
  void settle();

  script lines_;
  std::vector<std::size_t> current_;
  bool may_end_ = false;
  std::vector<std::size_t> pending_;
  /// By line, the last `generation_` in which it was reached.
  std::vector<std::uint64_t> reached_;
  std::uint64_t generation_ = 0;
};

} // namespace actors::detail
