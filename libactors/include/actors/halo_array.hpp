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
  /// Copies the block of `initial`, with room for `widths[axis]` cells on both sides. A collective
  /// call. Must agree: what must for `initial`, `widths`, `reach`, label.
  halo_array(const sharded_array& initial, buffer_shape widths,
             halo_reach reach = halo_reach::faces, const call_info& info = {});
  halo_array(halo_array&& other) noexcept;
  halo_array& operator=(halo_array&& other) noexcept;
  ~halo_array();

  /// The block with its halo. The block starts at the index `widths`.
  const buffer& padded() const;

  /// A copy of the block without its halo.
  sharded_array interior() const;

  /// Fills the halo. Only ranks that share cells wait for each other. Must agree: label.
  void exchange(const call_info& info = {});

  /// Starts an exchange. Until `finish`, the halo may not be used, and the cells of the block
  /// within a width of its sides may only be read.
  void start(const call_info& info = {});

  /// Returns once the halo is filled; on a GPU, once later work on its stream will see it so.
  void finish();

private:
  struct state;

  std::unique_ptr<state> state_;
};

} // namespace actors
