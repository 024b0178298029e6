#pragma once

// Every size and time at which the library changes its method. docs/performance.md has the reasons.

#include <chrono>
#include <cstddef>

namespace actors::detail::tuning {

inline constexpr std::size_t cache_line = 64;

/// Up to this many members, each with a core, all read each other's announcements.
inline constexpr int most_flat_members = 8;

/// On such a board, an input of up to this many bytes rides on the announcement.
inline constexpr std::size_t board_payload = 1024;

/// The bytes that one step of a collective or a transfer works through, about. It bounds how long
/// an engine stays locked.
inline constexpr std::size_t step_bytes = std::size_t{256} << 10U;

/// The most work that a non-blocking call does itself, and does not leave to the rank's actor.
inline constexpr std::size_t brief_bytes = std::size_t{16} << 10U;

/// From this size, sender and receiver each copy half of a message.
inline constexpr std::size_t split_copy_bytes = std::size_t{16} << 10U;

/// Over links, a reduction of at least this many bytes for each member is spread over all members.
inline constexpr std::size_t spread_reduction_bytes = std::size_t{8} << 10U;

/// How many members each one wakes when a call completes.
inline constexpr int wake_fan_out = 8;

/// A waiter with a core of its own polls this many times, then yields for this long, then sleeps.
inline constexpr int spin_polls = 200;
inline constexpr std::chrono::microseconds yield_time{1000};

/// A yield that finds no other thread to run is over within this time.
inline constexpr std::chrono::nanoseconds lone_yield_time{1500};

} // namespace actors::detail::tuning
