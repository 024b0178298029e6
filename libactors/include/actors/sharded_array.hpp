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
/// are made by all ranks of the mesh.
class ACTORS_EXPORT sharded_array {
public:
  /// Allocates this rank's block and leaves its elements unset. It is not a collective call.
  /// @param device Allocates the block, and must outlive the array.
  /// @param grid The mesh that the array lies on.
  /// @param type The type of the elements.
  /// @param shape The shape of the whole array.
  /// @param layout How it lies on the mesh.
  /// @where_param
  /// @layout_error @allocation_errors
  sharded_array(device_context& device, mesh grid, element_kind type, buffer_shape shape,
                array_layout layout, std::optional<memory_kind> where = {});

  /// The device that it was made with.
  device_context& device() const { return *device_; }

  /// The mesh that it lies on.
  const mesh& grid() const { return grid_; }

  /// How it lies on the mesh.
  const array_layout& layout() const { return layout_; }

  /// The shape of the whole array.
  const buffer_shape& shape() const { return shape_; }

  /// This rank's block.
  const buffer& local() const { return local_; }

  /// The index in the whole array of the block's first element.
  const buffer_shape& origin() const { return origin_; }

  /// Fills all blocks from the root's `whole`.
  /// @param whole In host memory, with the array's type, and its shape or one axis of as many
  ///   elements. Ignored off the root.
  /// @root_param @label_param
  /// @must_agree element type, shape, layout, memory, `root`, label.
  /// @throws usage_error on the root, if `whole` is not such a buffer.
  /// @allocation_errors @rooted_call_errors
  void scatter(const buffer& whole, int root, const call_info& info = {}) const;

  /// Returns the whole array in host memory on the root, and a buffer of no elements elsewhere.
  /// @root_param @label_param
  /// @must_agree element type, shape, layout, memory, `root`, label.
  /// @allocation_errors @rooted_call_errors
  buffer gather(int root, const call_info& info = {}) const;

  /// Returns a new array of the same values in another layout.
  /// @param to The new layout.
  /// @label_param
  /// @must_agree element type, shape, layout, memory, `to`, label.
  /// @layout_error @allocation_errors @call_errors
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
