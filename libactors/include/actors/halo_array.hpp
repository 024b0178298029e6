#pragma once

#include "actors/sharded_array.hpp"

#include <cstdint>
#include <memory>

namespace actors {

/// Which of the cells around a block an exchange fills.
enum class halo_reach : std::uint8_t {
  /// Those that lie outside it along one axis, which a star-shaped stencil needs.
  faces,
  /// Those on its edges and corners too.
  corners,
};

/// A rank's block of a sharded array, with a halo of copies of the cells around it.
///
/// A halo may be wider than the neighbours' blocks. It wraps where the mesh axis does. Cells beyond
/// an open end or a replicated axis start as zero and are never written, so they can hold a
/// boundary condition. An empty block's halo is not filled.
class ACTORS_EXPORT halo_array {
public:
  /// Copies a block and gives it a halo, in a collective call on the mesh.
  /// @param initial The array whose block is copied.
  /// @param widths For each axis, the cells of halo on both sides.
  /// @param reach Which cells an exchange fills.
  /// @label_param
  /// @must_agree element type, shape, layout, memory, `widths`, `reach`, label.
  /// @throws usage_error unless there is one width for each axis.
  /// @allocation_errors @call_errors
  halo_array(const sharded_array& initial, buffer_shape widths,
             halo_reach reach = halo_reach::faces, const call_info& info = {});
  halo_array(halo_array&& other) noexcept;
  halo_array& operator=(halo_array&& other) noexcept;
  ~halo_array();

  /// The block with its halo. The block starts at the index `widths`.
  const buffer& padded() const;

  /// A copy of the block without its halo.
  /// @allocation_errors
  sharded_array interior() const;

  /// Fills the halo. Only ranks that share cells wait for each other.
  /// @label_param
  /// @must_agree label.
  /// @throws usage_error if an exchange has been started and not finished.
  /// @call_errors
  void exchange(const call_info& info = {});

  /// Starts an exchange. Until `finish`, the halo may not be used, and the cells of the block
  /// within a width of its sides may only be read.
  /// @label_param
  /// @must_agree label.
  /// @throws usage_error if an exchange has been started and not finished.
  /// @call_errors
  void start(const call_info& info = {});

  /// Returns once the halo is filled; on a GPU, once later work on its stream will see it so.
  /// @throws usage_error if no exchange has been started.
  /// @wait_errors
  void finish();

private:
  struct state;

  std::unique_ptr<state> state_;
};

} // namespace actors
