#pragma once

#include "actors/buffer.hpp"
#include "device/gpu.hpp"

namespace actors::detail {

/// The copy of a block from one row-major array to another. It refers to its arguments.
///
/// The inner axes that the block fills in both arrays are joined into one run of bytes. The axis
/// outside them gives the rows of a plane, and the planes are copied one by one.
class block_copy {
public:
  /// Throws `usage_error` unless the block lies within both buffers, and they are alike and apart.
  block_copy(const buffer& from, const buffer_shape& from_origin, const buffer& to,
             const buffer_shape& to_origin, const buffer_shape& extent);

  bool is_empty() const;
  void run_on_host() const;
  void queue_on(gpu& device, stream_handle stream) const;

private:
  struct plane;

  void require_apart() const;

  template <class Copy>
  void for_each_plane(Copy copy) const;

  const buffer& from_;
  const buffer_shape& from_origin_;
  const buffer& to_;
  const buffer_shape& to_origin_;
  const buffer_shape& extent_;
};

} // namespace actors::detail
