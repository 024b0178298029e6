#include "patterns/region.hpp"

#include "patterns/typed.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

namespace actors::patterns {

std::size_t region::size() const {
  return std::reduce(extent.begin(), extent.end(), std::size_t{1}, std::multiplies{});
}

region whole_of(const buffer_shape& shape) {
  return {buffer_shape(shape.size()), shape};
}

region intersection(const region& a, const region& b) {
  region shared = a;
  for (std::size_t axis = 0; axis < a.extent.size(); ++axis) {
    std::size_t first = std::max(a.origin[axis], b.origin[axis]);
    std::size_t end = std::min(a.origin[axis] + a.extent[axis], b.origin[axis] + b.extent[axis]);
    shared.origin[axis] = first;
    shared.extent[axis] = std::max(first, end) - first;
  }
  return shared;
}

buffer_shape offset_in(const region& whole, const region& part) {
  buffer_shape offset(part.origin.size());
  std::ranges::transform(part.origin, whole.origin, offset.begin(), std::minus{});
  return offset;
}

std::optional<std::size_t> run_within(const region& whole, const region& part) {
  std::size_t first = 0;
  std::size_t last = 0;
  for (std::size_t axis = 0; axis < whole.extent.size(); ++axis) {
    std::size_t offset = part.origin[axis] - whole.origin[axis];
    first = first * whole.extent[axis] + offset;
    last = last * whole.extent[axis] + offset + part.extent[axis] - 1;
  }
  return last - first + 1 == part.size() ? std::optional{first} : std::nullopt;
}

packing::packing(region whole, std::vector<std::optional<region>> parts)
    : whole_(std::move(whole)), parts_(std::move(parts)) {
  for (const std::optional<region>& part : parts_) {
    std::size_t size = sizes_.emplace_back(part ? part->size() : 0);
    if (part && size > 0 && run_within(whole_, *part) != total_)
      is_in_place_ = false;
    total_ += size;
  }
}

template <class Copy>
void packing::for_each_part(const buffer& room, Copy copy) const {
  if (is_in_place_)
    return;
  std::size_t first = 0;
  for (const std::optional<region>& part : parts_) {
    if (!part || part->size() == 0)
      continue;
    copy(offset_in(whole_, *part), room.slice(first, part->size()).reshape(part->extent));
    first += part->size();
  }
}

buffer packing::room_for(device_context& device, const buffer& block) const {
  return is_in_place_ ? flat(block).slice(0, total_) : allocate_like(device, block, {total_});
}

buffer packing::pack(device_context& device, const buffer& block) const {
  buffer room = room_for(device, block);
  buffer_shape start(block.shape().size());
  for_each_part(room, [&](const buffer_shape& origin, const buffer& part) {
    device.copy_block(block, origin, part, start, part.shape());
  });
  return room;
}

void packing::unpack(device_context& device, const buffer& room, const buffer& block) const {
  buffer_shape start(block.shape().size());
  for_each_part(room, [&](const buffer_shape& origin, const buffer& part) {
    device.copy_block(part, start, block, origin, part.shape());
  });
}

} // namespace actors::patterns
