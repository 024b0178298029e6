#pragma once

#include "protocol/placement.hpp"
#include "transport/descriptor.hpp"
#include "transport/doorbell.hpp"
#include "transport/shared/board.hpp"
#include "transport/shared/memory_file.hpp"
#include "transport/shared/piece_ring.hpp"

#include <map>
#include <mutex>
#include <thread>

namespace actors::detail {

/// The memory that the processes of a job on one host share. It has no name and takes no room in
/// /dev/shm, and a page of it exists only once it is used. All zeroes is its first state, and it
/// holds no pointer and no lock, so a process may die at any point.
///
/// Ranks are known here by their place among the ranks of the host.
class host_segment {
public:
  /// What others signal to one rank.
  struct alignas(2 * tuning::cache_line) signals {
    std::atomic<std::uint32_t> bell;
    /// A ring to this rank is full.
    std::atomic<std::uint32_t> is_pressed;
    /// The listeners, as bits, that another process has rung for.
    std::atomic<std::uint32_t> rung;
    /// In the first rank of a process: counts those rings for all its ranks.
    std::atomic<std::uint32_t> wake_forwarder;
  };

  /// One rank's part of the board of a communicator.
  struct board_part {
    alignas(tuning::cache_line)
        std::array<std::byte, flat_board::row_bytes(tuning::segment_payload(2))> slots;
    /// The other members that will not read it again.
    std::atomic<std::uint32_t> leavers{0};
  };

  /// Makes the memory for this host. Throws `error`, with what is needed.
  static descriptor create(const placement& where);

  /// Maps what `create` made, and moves the bells of the host's ranks into it. Those of this
  /// process must be connected. The references must outlive it.
  host_segment(descriptor memory, const placement& where, doorbells& bells);
  host_segment(const host_segment&) = delete;
  host_segment& operator=(const host_segment&) = delete;
  ~host_segment();

  /// Between these two, other processes' rings are passed on to this one's actors.
  void start_forwarding();
  void stop_forwarding();

  std::size_t piece_bytes() const { return layout_.piece; }
  signals& signals_of(int place) const { return reinterpret_cast<signals*>(base_.get())[place]; }
  piece_ring::site ring(int from, int to) const;

  /// A rank may have any number of parts, so this may have to extend the memory. Throws `error` if
  /// it cannot. Any thread may call it.
  std::byte* part_of(int place, std::size_t index);

private:
  /// The board parts come last, in shelves. The first holds `first_parts` for each rank, and each
  /// later one as many as all before it. Those are added and mapped when they are needed.
  struct layout {
    static constexpr std::size_t first_parts = 64;

    explicit layout(const placement& where);

    /// What that many parts for each rank take, in whole pages.
    std::size_t shelf_bytes(std::size_t parts) const;

    std::size_t places;
    std::size_t piece;
    std::size_t flags_at;
    std::size_t rings_at;
    std::size_t parts_at;
    /// Up to the end of the first shelf.
    std::size_t bytes;
  };

  void forward_rings();

  const placement& where_;
  doorbells& bells_;
  layout layout_;
  descriptor memory_;
  mapping base_;
  std::mutex shelves_mutex_;
  /// Those after the first, by where they begin.
  std::map<std::size_t, mapping> shelves_;
  std::atomic<bool> is_closing_{false};
  std::thread wake_forwarder_;
};

} // namespace actors::detail
