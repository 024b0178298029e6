#include "patterns/placement.hpp"

#include "actors/partition.hpp"
#include "patterns/typed.hpp"

#include <fmt/format.h>

namespace actors::patterns {

roles roles_of(const mesh& grid, const array_layout& layout, std::size_t dimensions) {
  if (layout.split.size() != dimensions)
    throw usage_error{fmt::format("the layout {} is for an array of {} axes, not of {}",
                                  text_of(layout), layout.split.size(), dimensions)};
  roles found(grid.axes().size(), holds_copies);
  auto assign = [&](const std::string& axis, role given) {
    if (std::exchange(found[grid.index_of(axis)], given) != holds_copies)
      throw usage_error{
          fmt::format("the layout {} uses the mesh axis \"{}\" twice", text_of(layout), axis)};
  };
  for (std::size_t axis = 0; axis < dimensions; ++axis)
    if (layout.split[axis] != replicated)
      assign(layout.split[axis], static_cast<role>(axis));
  for (const std::string& axis : layout.partial)
    assign(axis, holds_terms);
  for (std::size_t axis = 0; axis < found.size(); ++axis)
    if (grid.axes()[axis].size == 1)
      found[axis] = holds_copies;
  return found;
}

region block_of(const mesh& grid, const buffer_shape& shape, const roles& layout, int rank) {
  region block = whole_of(shape);
  std::vector<int> place = grid.coordinates_of(rank);
  for (std::size_t axis = 0; axis < layout.size(); ++axis) {
    if (role cut = layout[axis]; cut >= 0) {
      item_share share = contiguous_share(shape[cut], place[axis], grid.axes()[axis].size);
      block.origin[cut] = share.first;
      block.extent[cut] = share.count;
    }
  }
  return block;
}

std::string text_of(const array_layout& layout) {
  std::string text;
  for (const std::string& axis : layout.split)
    text += (text.empty() ? "" : ", ") + (axis == replicated ? "*" : axis);
  text = '[' + text + ']';
  for (const std::string& axis : layout.partial)
    text += " partial " + axis;
  return text;
}

checked_fields fields_of(std::string_view pattern, const sharded_array& array,
                         const call_info& info) {
  return fields_of(pattern, array.local(), info)
      .add("shape", array.shape())
      .add("layout", text_of(array.layout()));
}

} // namespace actors::patterns
