#pragma once

#include "collectives/pending_call.hpp"

#include <array>
#include <set>

namespace actors::detail {

/// Spans of memory, which may overlap, each with the call that holds it.
///
/// A span is kept as the two blocks that cover its ends, whose length is the greatest power of two
/// that fits. Among blocks of one length, the addresses alone say which overlap a given span, so a
/// search is one look-up for each length in use.
class span_index {
public:
  void add(std::span<const std::byte> memory, const pending_call& holder);
  void remove(std::span<const std::byte> memory, const pending_call& holder);

  /// A holder of some of `memory`, or null.
  const pending_call* find(std::span<const std::byte> memory) const;

private:
  struct block {
    std::size_t length;
    std::uintptr_t start;
    const pending_call* holder;

    friend auto operator<=>(const block&, const block&) = default;
  };

  static std::array<block, 2> blocks_of(std::span<const std::byte> memory,
                                        const pending_call& holder);

  std::set<block> blocks_;
  /// The sum of the distinct lengths since it was last empty.
  std::size_t lengths_ = 0;
};

} // namespace actors::detail
