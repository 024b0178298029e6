#pragma once

#include "protocol/call.hpp"
#include "transport/shared/prefetch.hpp"

#include <array>
#include <atomic>
#include <cstdint>
#include <new>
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
  /// Its payload goes on past its end, for as many bytes as the board has room for.
  using slot = announcement<tuning::cache_line - 3 * sizeof(std::uint64_t)>;

  using rows = std::array<std::byte*, tuning::most_flat_members>;

  /// The memory for one member's announcements, with `room` for each payload.
  static constexpr std::size_t row_bytes(std::size_t room) { return depth * (sizeof(slot) + room); }

  /// Makes the announcements of a row.
  static void clear_row(std::byte* memory, std::size_t room) {
    for (std::size_t at = 0; at < row_bytes(room); at += sizeof(slot) + room)
      new (memory + at) slot;
  }

  /// A board in this process's own memory.
  explicit flat_board(int members)
      : room_(tuning::board_payload), owned_(members * row_bytes(room_) / sizeof(slot)) {
    for (int member = 0; member < members; ++member)
      rows_.at(member) = reinterpret_cast<std::byte*>(owned_.data()) + member * row_bytes(room_);
  }

  /// A board of rows that lie elsewhere.
  flat_board(const rows& cleared, std::size_t room) : room_(room), rows_(cleared) {}

  std::size_t room() const { return room_; }

  slot& at(int member, std::uint64_t round) {
    return *reinterpret_cast<slot*>(start_of(member, round));
  }

  std::byte* payload(int member, std::uint64_t round) {
    return start_of(member, round) + offsetof(slot, payload);
  }

  /// A line of an announcement that exposes buffers, which nothing else brings into a reader's
  /// cache.
  std::byte* probe(int member, std::uint64_t round) {
    return payload(member, round) + tuning::board_payload / 2;
  }

  /// For a member that has just published `round` with `payload_bytes`, and may well do so again.
  void reclaim_ahead(int member, std::uint64_t round, std::size_t payload_bytes) {
    prefetch_for_write(start_of(member, round + 2), payload(member, round + 2) + payload_bytes);
  }

private:
  static constexpr std::size_t depth = 4;

  std::byte* start_of(int member, std::uint64_t round) {
    return rows_[member] + round % depth * (sizeof(slot) + room_);
  }

  std::size_t room_;
  std::vector<slot> owned_;
  rows rows_{};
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
  /// The member that opened the latest round.
  int opener = 0;

  /// The work of an open round, in shares that any member may take.
  alignas(tuning::cache_line) std::size_t shares = 0;
  std::atomic<std::size_t> shares_taken{0};
  std::atomic<std::size_t> shares_left{0};
  std::atomic<bool> has_thrown{false};
};

} // namespace actors::detail
