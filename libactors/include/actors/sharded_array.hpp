#pragma once

#include "actors/device.hpp"
#include "actors/mesh.hpp"

#include <optional>
#include <string>
#include <vector>

namespace actors {

/// In `array_layout::split`, an axis of which every rank holds the whole length.
inline constexpr const char* replicated = "";

/// How an array lies on a mesh. Along a mesh axis that it does not name, the ranks hold copies.
struct array_layout {
  /// For each axis of the array, the mesh axis that it is split over, or `replicated`.
  std::vector<std::string> split;
  /// The mesh axes along which the ranks hold terms that add up to the array.
  std::vector<std::string> partial = {};

  friend bool operator==(const array_layout&, const array_layout&) = default;
};

/// One rank's part of an array that lies on a mesh. Copies share its memory, as a buffer's do.
///
/// An axis is cut as by `contiguous_share`, so blocks may be uneven or empty. The collective calls
/// are made by all ranks of the mesh. Must agree: element type, shape, layouts, memory, `root`,
/// label.
class ACTORS_EXPORT sharded_array {
public:
  /// Allocates this rank's block and leaves its elements unset. It is not a collective call.
  /// `device` must outlive the array.
  sharded_array(device_context& device, mesh grid, element_kind type, buffer_shape shape,
                array_layout layout, std::optional<memory_kind> where = {});

  device_context& device() const { return *device_; }
  const mesh& grid() const { return grid_; }
  const array_layout& layout() const { return layout_; }

  /// The shape of the whole array.
  const buffer_shape& shape() const { return shape_; }

  /// This rank's block.
  const buffer& local() const { return local_; }

  /// The index in the whole array of the block's first element.
  const buffer_shape& origin() const { return origin_; }

  /// Fills all blocks from the root's `whole`, which is in host memory and is ignored off the root.
  /// It has the array's shape, or one axis of as many elements.
  void scatter(const buffer& whole, int root, const call_info& info = {}) const;

  /// Returns the whole array in host memory on the root, and a buffer of no elements elsewhere.
  buffer gather(int root, const call_info& info = {}) const;

  /// Returns a new array of the same values in another layout.
  [[nodiscard]] sharded_array reshard(array_layout to, const call_info& info = {}) const;

private:
  sharded_array(const sharded_array& like, array_layout layout, buffer local);

  device_context* device_;
  mesh grid_;
  buffer_shape shape_;
  array_layout layout_;
  buffer_shape origin_;
  buffer local_;
};

} // namespace actors
