#pragma once

#include "actors/device.hpp"

#include <optional>
#include <vector>

namespace actors::patterns {

/// A block of an array's indices.
struct region {
  buffer_shape origin;
  buffer_shape extent;

  std::size_t size() const;
};

region whole_of(const buffer_shape& shape);
region intersection(const region& a, const region& b);

/// Where `part` starts among the elements of `whole`, if it is one unbroken run of them.
std::optional<std::size_t> run_within(const region& whole, const region& part);

/// Parts of a block, as a `_v` call wants them: one after another. A part may be absent.
class packing {
public:
  packing(region whole, std::vector<std::optional<region>> parts);

  const std::vector<std::size_t>& sizes() const { return sizes_; }

  /// The parts of `block` in a row. It is `block` itself where they lie so already.
  buffer pack(device_context& device, const buffer& block) const;

  /// Room to receive the parts of `block` in, likewise.
  buffer room_for(device_context& device, const buffer& block) const;

  /// Puts the parts in `room` in their places.
  void unpack(device_context& device, const buffer& room, const buffer& block) const;

private:
  /// Calls `copy(origin in the block, the part's place in room)` unless the two are one.
  template <class Copy>
  void for_each_part(const buffer& room, Copy copy) const;

  region whole_;
  std::vector<std::optional<region>> parts_;
  std::vector<std::size_t> sizes_;
  std::size_t total_ = 0;
  bool is_in_place_ = true;
};

/// The origin of `part`, counted from that of `whole`.
buffer_shape offset_in(const region& whole, const region& part);

} // namespace actors::patterns
