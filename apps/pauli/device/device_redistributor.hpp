#pragma once

#include "device/device_terms.hpp"
#include "device/pass_queue.hpp"
#include "engine/partition.hpp"

#include <actors/actors.hpp>

#include <cstdint>
#include <span>
#include <vector>

namespace pauli {

/// Moves terms to the ranks that own their buckets, as device buffers, in rounds that take a
/// fraction of what is left of the fullest rank's budget.
class device_redistributor {
public:
  device_redistributor(actors::communicator& world, const pass_queue& queue, device_terms& terms)
      : world_{world}, queue_{queue}, terms_{terms} {}

  /// Puts every term in a bucket of `sorter`.
  void sort(const partition& sorter);

  /// The terms here in each of those buckets.
  const std::vector<std::uint32_t>& sizes() const { return sizes_; }

  /// Collective. Returns whether any rank had a term to send.
  bool run(std::span<const int> owners);

  std::int64_t bytes_sent() const { return bytes_sent_; }

  /// The most terms that this rank should have in parcels, for each of the two directions.
  std::uint32_t parcel_room() const;

private:
  /// Takes up to `share` terms for each other rank out of the array.
  std::vector<actors::buffer> pack(std::span<const int> owners, std::uint32_t share);

  actors::communicator& world_;
  const pass_queue& queue_;
  device_terms& terms_;
  std::vector<std::uint32_t> sizes_;
  std::int64_t bytes_sent_ = 0;
};

} // namespace pauli
