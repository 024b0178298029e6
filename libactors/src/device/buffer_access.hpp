#pragma once

#include "actors/buffer.hpp"

#include <string>
#include <string_view>

namespace actors::detail {

/// The library's own way into a `buffer`.
struct buffer_access {
  static buffer make(std::shared_ptr<void> owner, void* data, element_kind type, buffer_shape shape,
                     memory_kind memory, stream_handle stream);

  static std::byte* data(const buffer& whole) { return static_cast<std::byte*>(whole.data_); }
};

/// Throws `usage_error` if `type` has no size, or the result does not fit in 63 bits.
std::size_t bytes_in(element_kind type, const buffer_shape& shape);

std::string_view name_of(memory_kind memory);

/// As `f32[2, 3] in device memory`.
std::string describe(const buffer& data);

} // namespace actors::detail
