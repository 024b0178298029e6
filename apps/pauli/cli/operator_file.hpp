#pragma once

#include "cli/checkpoint.hpp"
#include "engine/propagation.hpp"

#include <actors/communicator.hpp>

#include <cstdint>
#include <string>
#include <string_view>

namespace pauli {

struct operator_size {
  std::uint64_t terms = 0;
  std::uint64_t bytes = 0;

  /// Whether `--observable` takes a file of this size.
  bool is_readable() const;
};

/// Replaces `path` with the terms of a propagation that is done, as text that `read_observable`
/// reads back exactly. Collective; throws a `job_error`.
/// @param remark One line, which becomes a comment.
operator_size write_operator(const actors::communicator& ranks, const std::string& path,
                             propagation& done, const problem_identity& identity, std::size_t run,
                             std::string_view remark);

/// Whether `path` is the operator that `write_operator` has saved of this run of this problem.
bool holds_operator(const std::string& path, const problem_identity& identity, std::size_t run);

/// Throws `input_error` if `text` is a saved operator in a format of another version.
void require_known_operator_format(std::string_view text, std::string_view source);

} // namespace pauli
