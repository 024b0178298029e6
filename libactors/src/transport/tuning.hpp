#pragma once

// The sizes and times at which the transports and the schedules change their method.
// docs/performance.md has the reasons.

#include <algorithm>
#include <chrono>
#include <cstddef>

namespace actors::detail::tuning {

inline constexpr std::size_t cache_line = 64;

/// Up to this many members, each with a core, all read each other's announcements.
inline constexpr int most_flat_members = 8;

/// On such a board, an input of up to this many bytes rides on the announcement.
inline constexpr std::size_t board_payload = 1024;

/// The same between processes, where a larger one has to be copied anyway.
constexpr std::size_t segment_payload(int members) {
  return (std::size_t{16} << 10U) / (members <= 2 ? 1 : members <= 4 ? 4 : 8);
}

/// The bytes that one step of a collective or a transfer works through, about. It bounds how long
/// an engine stays locked.
inline constexpr std::size_t step_bytes = std::size_t{256} << 10U;

/// A reduction goes from domain to domain in slices of this size.
inline constexpr std::size_t domain_slice_bytes = 4096;

/// The most work that a non-blocking call does itself, and does not leave to the rank's actor.
inline constexpr std::size_t brief_bytes = std::size_t{16} << 10U;

/// From this size, a copy for a far peer goes through memory and not from cache to cache.
inline constexpr std::size_t streaming_bytes = 2048;

/// From this size an output is written that way too, which saves loading its old contents.
inline constexpr std::size_t uncached_bytes = std::size_t{16} << 20U;

/// On a flat board, the members measure their distances after about this many bytes of calls.
inline constexpr std::size_t gauging_bytes = std::size_t{256} << 10U;

/// From this size, sender and receiver each copy half of a message.
inline constexpr std::size_t split_copy_bytes = std::size_t{16} << 10U;

/// From this size of a message, or of one member's part, processes read each other's shared
/// buffers.
inline constexpr std::size_t lending_bytes = std::size_t{256} << 10U;

/// Over links, a reduction of at least this many bytes for each member is spread over all members.
inline constexpr std::size_t spread_reduction_bytes = std::size_t{8} << 10U;

/// Between hosts, parts of up to this many bytes are gathered within a host, to share a packet.
inline constexpr std::size_t merged_part_bytes = std::size_t{8} << 10U;

/// Over links that copy, and between threads with a core each, a message of up to this many bytes
/// rides on its announcement.
inline constexpr std::size_t eager_bytes = std::size_t{8} << 10U;

/// The same across hosts, where a further packet costs more than a copy of this size.
inline constexpr std::size_t eager_bytes_across_hosts = std::size_t{64} << 10U;

/// Inputs ride on the tallies of an agreement if all its rounds together carry no more than the
/// first size, or if each carries no more than the second.
inline constexpr std::size_t agreement_payload_bytes = std::size_t{64} << 10U;
inline constexpr std::size_t round_payload_bytes = std::size_t{8} << 10U;

/// Between processes, payloads go in pieces of this size. A network likes large ones. But two ranks
/// of a host have a ring of pieces each way, so the pieces are smaller on a crowded host.
constexpr std::size_t piece_bytes(int ranks_on_a_host, bool spans_hosts) {
  if (ranks_on_a_host > 16)
    return std::size_t{8} << 10U;
  if (ranks_on_a_host > 4)
    return std::size_t{spans_hosts ? 64U : 32U} << 10U;
  return std::size_t{spans_hosts ? 256U : 64U} << 10U;
}
inline constexpr std::size_t ring_pieces = 8;

/// How much a rank sends to a peer before it turns to what it is to receive: pieces on a host, and
/// bytes across hosts.
inline constexpr std::size_t window_on_a_host = 2;
inline constexpr std::size_t window_bytes_across_hosts = std::size_t{512} << 10U;

/// The most bytes on their way to one process through UCX, or to one rank as messages.
inline constexpr std::size_t network_backlog = std::size_t{4} << 20U;

/// The most bytes that the broker holds for one payload connection.
inline constexpr std::size_t connection_window = std::size_t{1} << 20U;

/// What a message takes of those besides its payload.
inline constexpr std::size_t packet_overhead = 256;

/// An inbox gathers messages for each of `members` in batches that grow from the first size to the
/// second, for up to this long. It keeps the memory of a few.
inline constexpr std::size_t first_batch_bytes = std::size_t{1} << 10U;
constexpr std::size_t batch_bytes(std::size_t members) {
  return std::clamp((std::size_t{4} << 20U) / members, first_batch_bytes, std::size_t{32} << 10U);
}
inline constexpr std::size_t spare_batches = 4;
inline constexpr std::chrono::milliseconds flush_period{1};

/// The default of `inbox_limits::window`, and what a batch takes of it besides its messages.
constexpr std::size_t inbox_window(std::size_t members) {
  return std::clamp((std::size_t{128} << 20U) / members, std::size_t{256} << 10U,
                    std::size_t{32} << 20U);
}
inline constexpr std::size_t batch_overhead = 128;

/// A wait or a send handles about this many bytes of messages before it looks to its own business.
inline constexpr std::size_t served_bytes = std::size_t{64} << 10U;

/// How many members each one wakes when a call completes.
inline constexpr int wake_fan_out = 8;

/// A waiter with a core of its own polls this many times, then yields for this long, then sleeps.
inline constexpr int spin_polls = 200;
inline constexpr std::chrono::microseconds yield_time{1000};

/// A yield that finds no other thread to run is over within this time.
inline constexpr std::chrono::nanoseconds lone_yield_time{1500};

/// After this many longer ones in a row, a waiter that should have a core of its own sleeps once.
inline constexpr int yields_on_a_shared_core = 32;

} // namespace actors::detail::tuning
