#include "device/block_copy.hpp"

#include "device/buffer_access.hpp"
#include "reduce/copy.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <functional>
#include <limits>

namespace actors::detail {

struct block_copy::plane {
  std::byte* to;
  std::size_t to_pitch;
  const std::byte* from;
  std::size_t from_pitch;
  std::size_t bytes;
  std::size_t rows;
};

namespace {

void require_within(const buffer& data, const buffer_shape& origin, const buffer_shape& extent) {
  const buffer_shape& shape = data.shape();
  bool fits = origin.size() == shape.size() && extent.size() == shape.size();
  for (std::size_t axis = 0; fits && axis < shape.size(); ++axis)
    fits = origin[axis] <= shape[axis] && extent[axis] <= shape[axis] - origin[axis];
  if (!fits)
    throw usage_error{fmt::format("{} has no block of [{}] from [{}]", detail::describe(data),
                                  fmt::join(extent, ", "), fmt::join(origin, ", "))};
}

} // namespace

block_copy::block_copy(const buffer& from, const buffer_shape& from_origin, const buffer& to,
                       const buffer_shape& to_origin, const buffer_shape& extent)
    : from_(from), from_origin_(from_origin), to_(to), to_origin_(to_origin), extent_(extent) {
  if (from.type() != to.type() ||
      (from.memory() == memory_kind::device) != (to.memory() == memory_kind::device))
    throw usage_error{fmt::format("cannot copy a block of {} to {}", detail::describe(from),
                                  detail::describe(to))};
  require_within(from, from_origin, extent);
  require_within(to, to_origin, extent);
  if (!is_empty())
    require_apart();
}

bool block_copy::is_empty() const {
  return std::ranges::count(extent_, 0) > 0;
}

void block_copy::require_apart() const {
  const std::byte* source = buffer_access::data(from_);
  const std::byte* target = buffer_access::data(to_);
  if (!std::less{}(source, target + to_.size_bytes()) ||
      !std::less{}(target, source + from_.size_bytes()))
    return;
  if (source == target && from_.shape() == to_.shape())
    for (std::size_t axis = 0; axis < extent_.size(); ++axis)
      if (from_origin_[axis] >= to_origin_[axis] + extent_[axis] ||
          to_origin_[axis] >= from_origin_[axis] + extent_[axis])
        return;
  throw usage_error{"cannot copy a block between buffers that overlap, unless they are one buffer "
                    "and the two blocks are apart"};
}

template <class Copy>
void block_copy::for_each_plane(Copy copy) const {
  const buffer_shape& from_shape = from_.shape();
  const buffer_shape& to_shape = to_.shape();
  std::size_t element = facts_of(from_.type()).size;
  plane first{buffer_access::data(to_), element, buffer_access::data(from_), element, element, 1};
  std::size_t axis = extent_.size();
  while (axis > 0 && first.bytes == first.from_pitch && first.bytes == first.to_pitch) {
    --axis;
    first.from += from_origin_[axis] * first.from_pitch;
    first.to += to_origin_[axis] * first.to_pitch;
    first.bytes *= extent_[axis];
    first.from_pitch *= from_shape[axis];
    first.to_pitch *= to_shape[axis];
  }
  if (axis > 0)
    first.rows = extent_[axis - 1];

  std::size_t planes = 1;
  for (std::size_t outer = 0; outer + 1 < axis; ++outer)
    planes *= extent_[outer];
  for (std::size_t number = 0; number < planes; ++number) {
    plane next = first;
    std::size_t from_stride = first.from_pitch;
    std::size_t to_stride = first.to_pitch;
    for (std::size_t outer = axis, rest = number; outer-- > 0;) {
      std::size_t length = outer + 1 == axis ? 1 : extent_[outer];
      next.from += (from_origin_[outer] + rest % length) * from_stride;
      next.to += (to_origin_[outer] + rest % length) * to_stride;
      rest /= length;
      from_stride *= from_shape[outer];
      to_stride *= to_shape[outer];
    }
    copy(next);
  }
}

void block_copy::run_on_host() const {
  for_each_plane([](const plane& each) {
    auto copy_rows = [each](auto bytes) {
      for (std::size_t row = 0; row < each.rows; ++row)
        copy_bytes(each.to + row * each.to_pitch, each.from + row * each.from_pitch, bytes);
    };
    // A column of floats or doubles would otherwise cost a call for each element.
    if (each.bytes == 4)
      copy_rows(std::integral_constant<std::size_t, 4>{});
    else if (each.bytes == 8)
      copy_rows(std::integral_constant<std::size_t, 8>{});
    else
      copy_rows(each.bytes);
  });
}

void block_copy::queue_on(gpu& device, stream_handle stream) const {
  constexpr std::size_t longest_cuda_pitch = std::numeric_limits<int>::max();
  for_each_plane([&](const plane& each) {
    if (each.rows > 1 && std::max(each.to_pitch, each.from_pitch) <= longest_cuda_pitch) {
      device.copy_rows(each.to, each.to_pitch, each.from, each.from_pitch, each.bytes, each.rows,
                       stream);
      return;
    }
    for (std::size_t row = 0; row < each.rows; ++row)
      device.copy(each.to + row * each.to_pitch, each.from + row * each.from_pitch, each.bytes,
                  stream);
  });
}

} // namespace actors::detail
