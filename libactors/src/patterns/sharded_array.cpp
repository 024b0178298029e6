// A block travels to and from the root once, in host memory, by way of its first holder: the rank
// at the start of each mesh axis that does not split the array.

#include "actors/sharded_array.hpp"

#include "patterns/placement.hpp"
#include "patterns/typed.hpp"

#include <fmt/format.h>

namespace actors {

namespace {

using namespace patterns;

/// Whether `rank` is at the start of every mesh axis that has the role `kind`, from `first` on.
bool starts_axes(const mesh& grid, const roles& layout, int rank, role kind,
                 std::size_t first = 0) {
  std::vector<int> place = grid.coordinates_of(rank);
  for (std::size_t axis = first; axis < layout.size(); ++axis)
    if (layout[axis] == kind && place[axis] != 0)
      return false;
  return true;
}

/// The blocks of the first holders.
packing first_blocks(const sharded_array& array, const roles& layout) {
  const mesh& grid = array.grid();
  std::vector<std::optional<region>> blocks(grid.all().size());
  for (int rank = 0; rank < grid.all().size(); ++rank)
    if (starts_axes(grid, layout, rank, holds_copies) &&
        starts_axes(grid, layout, rank, holds_terms))
      blocks[rank] = block_of(grid, array.shape(), layout, rank);
  return {whole_of(array.shape()), std::move(blocks)};
}

void check_whole(const sharded_array& array, const buffer& whole) {
  if (is_on_gpu(whole))
    throw usage_error{"the array to scatter must be in host memory"};
  if (whole.type() != array.local().type() ||
      (whole.shape() != array.shape() &&
       whole.shape() != buffer_shape{whole_of(array.shape()).size()}))
    throw usage_error{
        fmt::format("cannot scatter {}[{}] into a sharded {}[{}]",
                    detail::facts_of(whole.type()).name, fmt::join(whole.shape(), ", "),
                    detail::facts_of(array.local().type()).name, fmt::join(array.shape(), ", "))};
}

} // namespace

sharded_array::sharded_array(device_context& device, mesh grid, element_kind type,
                             buffer_shape shape, array_layout layout,
                             std::optional<memory_kind> where)
    : device_(&device), grid_(std::move(grid)), shape_(std::move(shape)),
      layout_(std::move(layout)) {
  region block =
      block_of(grid_, shape_, roles_of(grid_, layout_, shape_.size()), grid_.all().rank());
  origin_ = std::move(block.origin);
  local_ = device.allocate(type, std::move(block.extent), where);
}

sharded_array::sharded_array(const sharded_array& like, array_layout layout, buffer local)
    : device_(like.device_), grid_(like.grid_), shape_(like.shape_), layout_(std::move(layout)),
      origin_(block_of(grid_, shape_, roles_of(grid_, layout_, shape_.size()), grid_.all().rank())
                  .origin),
      local_(std::move(local)) {}

void sharded_array::scatter(const buffer& whole, int root, const call_info& info) const {
  const communicator& all = grid_.all();
  roles layout = roles_of(grid_, layout_, shape_.size());
  packing blocks = first_blocks(*this, layout);
  std::size_t count = blocks.sizes()[all.rank()];
  buffer landing = is_on_gpu(local_) ? device_->allocate(local_.type(), {count}, memory_kind::host)
                                     : flat(local_).slice(0, count);
  buffer packed = landing;
  if (all.rank() == root) {
    check_whole(*this, whole);
    packed = blocks.pack(*device_, whole.reshape(shape_));
  }
  checked_fields fields = fields_of("scatter", *this, info);
  with_elements(packed, landing,
                [&](auto in, auto out) { all.scatter_v(in, out, blocks.sizes(), root, fields); });

  if (!starts_axes(grid_, layout, all.rank(), holds_terms)) {
    device_->copy(zeros_like(*device_, local_, local_.shape()), local_);
    return;
  }
  device_->copy(landing, flat(local_).slice(0, count));
  for (std::size_t axis = 0; axis < layout.size(); ++axis)
    if (layout[axis] == holds_copies && grid_.axes()[axis].size > 1 &&
        starts_axes(grid_, layout, all.rank(), holds_copies, axis + 1))
      with_elements(local_, local_, [&](auto in, auto out) {
        grid_.along(grid_.axes()[axis].name).broadcast(in, out, 0, fields);
      });
}

buffer sharded_array::gather(int root, const call_info& info) const {
  const communicator& all = grid_.all();
  checked_fields fields = fields_of("gather", *this, info);
  buffer block = layout_.partial.empty() ? local_ : reshard({layout_.split}, info).local();
  packing blocks = first_blocks(*this, roles_of(grid_, layout_, shape_.size()));
  buffer given = flat(block).slice(0, blocks.sizes()[all.rank()]);
  if (is_on_gpu(given))
    given = device_->clone(given, memory_kind::host);

  bool is_root = all.rank() == root;
  buffer whole =
      device_->allocate(local_.type(), is_root ? shape_ : buffer_shape{0}, memory_kind::host);
  buffer room = is_root ? blocks.room_for(*device_, whole) : whole;
  with_elements(given, room,
                [&](auto in, auto out) { all.gather_v(in, out, blocks.sizes(), root, fields); });
  if (is_root)
    blocks.unpack(*device_, room, whole);
  return whole;
}

} // namespace actors
