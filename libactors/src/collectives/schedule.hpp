#pragma once

#include "collectives/link_layout.hpp"

#include <vector>

namespace actors::detail {

/// One step of a collective over links. Its input is the next packet from the member `source`, or
/// else the bytes at `from`.
struct schedule_step {
  static constexpr int here = -1;

  enum action : std::uint8_t {
    /// Sends the input to the member `target`.
    send,
    /// Copies the input to `to`.
    copy,
    /// The stages of a fold into `to`. `pair` takes another input at `so_far` first, and
    /// `reversed_pair` takes it second; `add` takes the running total there. So does
    /// `add_total`, whose input is a total too.
    start,
    pair,
    reversed_pair,
    add,
    add_total,
    finish,
    identity,
    /// Moves the call's container number `parcel` to the member `target`.
    send_parcel,
    /// Makes the input the call's container number `parcel`.
    fill_parcel,
    /// Sends a copy of the call's container number `parcel` to the member `target`.
    forward_parcel,
  };

  action what = copy;
  int source = here;
  int target = here;
  const std::byte* from = nullptr;
  std::byte* to = nullptr;
  const std::byte* so_far = nullptr;
  std::size_t bytes = 0;
  std::size_t parcel = 0;
};

/// What one member does for an agreed collective, in order, and the scratch memory that it uses.
///
/// No step waits for its own send to be read, so the schedules rely on links that buffer. They
/// alternate between sending and receiving, so that little has to be.
struct schedule {
  std::vector<schedule_step> steps;
  std::vector<std::byte> scratch;
  /// Where a packet of several runs is put together or taken apart.
  std::vector<std::byte> merged_packet;
  /// The bytes of parts that the call's arguments do not tell this member.
  std::vector<std::size_t> lengths;
  /// The steps only fill `lengths`, and the rest can be planned once they are done.
  bool finds_lengths = false;
};

/// Replaces `plan` by the member's for `made`.
void plan_collective(const call& made, const link_layout& member, schedule& plan);

/// Replaces a `plan` that has found its lengths by the rest of the call.
void plan_with_lengths(const call& made, const link_layout& member, schedule& plan);

} // namespace actors::detail
