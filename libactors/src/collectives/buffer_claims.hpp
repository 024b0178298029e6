#pragma once

#include "collectives/span_index.hpp"

#include <unordered_map>
#include <vector>

namespace actors::detail {

/// The memory that a rank's unfinished requests read and write.
///
/// A claim lasts until the rank has seen its request finish, and not just until the call is
/// complete, so that whether a program is refused does not depend on timing.
class buffer_claims {
public:
  /// Throws `usage_error` if one of `calls` writes what another, or an unfinished request, uses, or
  /// reads what one of them writes.
  void check(call_list calls) const {
    if (!listed_.empty() || !indexed_.empty() || calls.size() > 1)
      check_each(calls);
  }

  void add(call_list calls);
  void remove(call_list calls);

private:
  /// The spans are copied so that a search reads one array.
  struct claim {
    std::span<const std::byte> read;
    std::span<const std::byte> written;
    const pending_call* holder;
  };

  void check_each(call_list calls) const;
  const pending_call* find_conflict(const call_args& mine) const;
  void add_to_index(call_list calls);

  /// The first few claims are listed, and the rest are indexed.
  std::vector<claim> listed_;
  std::unordered_map<const pending_call*, claim> indexed_;
  span_index read_;
  span_index written_;
};

} // namespace actors::detail
