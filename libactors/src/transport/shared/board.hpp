#pragma once

#include "transport/shared/prefetch.hpp"

#include <array>
#include <atomic>
#include <cstdint>
#include <vector>

namespace actors::detail {

/// One member's announcement. With a small payload it is a single cache line.
template <std::size_t PayloadBytes>
struct alignas(tuning::cache_line) announcement {
  // The payload is written before it is read, and clearing it would touch memory for nothing.
  announcement() {} // NOLINT(modernize-use-equals-default)

  /// The round that this is for. Storing it publishes the rest.
  std::atomic<std::uint64_t> round{0};
  std::uint64_t fingerprint = 0;
  std::uint64_t balance = 0;
  std::array<std::byte, PayloadBytes> payload;
};

/// The board of a few members that each have a core. Every member reads every other's announcement,
/// so a call costs one transfer of a cache line.
///
/// A member goes round four announcements. When it publishes a round, all have published the one
/// before, which each does only when it has finished reading those before that. So the announcement
/// two rounds ahead is free, and the member can take its cache lines back while it waits.
class flat_board {
public:
  using slot = announcement<tuning::board_payload>;

  static constexpr std::size_t depth = 4;

  /// One member's announcements.
  using row = std::array<slot, depth>;

  /// A board in this process's own memory.
  explicit flat_board(int members) : owned_(static_cast<std::size_t>(members)) {
    for (std::size_t member = 0; member < owned_.size(); ++member)
      rows_.at(member) = &owned_[member];
  }

  /// A board of rows that lie elsewhere.
  explicit flat_board(const std::array<row*, tuning::most_flat_members>& rows) : rows_(rows) {}

  slot& at(int member, std::uint64_t round) { return (*rows_[member])[round % depth]; }

  /// For a member that has just published `round` with `payload_bytes`, and may well do so again.
  void reclaim_ahead(int member, std::uint64_t round, std::size_t payload_bytes) {
    const slot& ahead = at(member, round + 2);
    prefetch_for_write(reinterpret_cast<const std::byte*>(&ahead),
                       ahead.payload.data() + payload_bytes);
  }

private:
  std::vector<row> owned_;
  std::array<row*, tuning::most_flat_members> rows_{};
};

/// The board of many members, or of members that share cores. Arrivals are counted, and the last
/// one reads all announcements, so a call costs O(members) overall and nobody waits twice.
struct counted_board {
  using slot = announcement<tuning::cache_line - 3 * sizeof(std::uint64_t)>;

  /// How far a round has come. `stage` holds `3 * round` plus one of these.
  enum milestone : std::uint8_t { open, finished, spoiled };

  explicit counted_board(int members) : slots(static_cast<std::size_t>(members)) {}

  std::vector<slot> slots;
  alignas(tuning::cache_line) std::atomic<std::uint64_t> arrivals{0};
  alignas(tuning::cache_line) std::atomic<std::uint64_t> stage{0};

  /// The work of an open round, in shares that any member may take.
  alignas(tuning::cache_line) std::size_t shares = 0;
  std::atomic<std::size_t> shares_taken{0};
  std::atomic<std::size_t> shares_left{0};
  std::atomic<bool> has_thrown{false};
};

} // namespace actors::detail
