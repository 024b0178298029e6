#pragma once

#include "actors/buffer.hpp"
#include "actors/detail/call_args.hpp"

#include <vector>

namespace actors::detail {

/// The parcels of an `exchange` of buffers. Those on a GPU stay as they are; the others travel as
/// vectors of bytes.
class ACTORS_EXPORT buffer_parcels {
public:
  /// Throws `usage_error` unless all have one type and are on one side.
  explicit buffer_parcels(std::vector<buffer> parcels);

  call_args describe();
  std::vector<buffer> deliver();

private:
  element_kind kind_ = element_kind::u8;
  std::vector<buffer> on_device_;
  std::vector<std::vector<std::byte>> on_host_;
};

} // namespace actors::detail
