#include "actors/buffer.hpp"

#include "device/buffer_access.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>

namespace actors {

namespace {

std::string shape_text(const buffer_shape& shape) {
  std::string text;
  for (std::size_t length : shape)
    text += fmt::format("{}{}", text.empty() ? "" : ", ", length);
  return fmt::format("[{}]", text);
}

} // namespace

std::size_t detail::bytes_in(element_kind type, const buffer_shape& shape) {
  auto bytes = static_cast<std::int64_t>(facts_of(type).size);
  if (bytes == 0)
    throw usage_error{"a buffer cannot hold opaque elements; use u8"};
  for (std::size_t length : shape)
    if (__builtin_mul_overflow(bytes, std::max<std::size_t>(length, 1), &bytes))
      throw usage_error{fmt::format("the shape {} is too large", shape_text(shape))};
  return std::ranges::count(shape, 0) > 0 ? 0 : bytes;
}

std::string_view detail::name_of(memory_kind memory) {
  if (memory == memory_kind::device)
    return "device";
  return memory == memory_kind::pinned ? "pinned" : "host";
}

std::string detail::describe(const buffer& data) {
  return fmt::format("{}{} in {} memory", facts_of(data.type()).name, shape_text(data.shape()),
                     name_of(data.memory()));
}

buffer detail::buffer_access::make(std::shared_ptr<void> owner, void* data, element_kind type,
                                   buffer_shape shape, memory_kind memory, stream_handle stream) {
  buffer made;
  made.size_ = bytes_in(type, shape) / facts_of(type).size;
  if (data == nullptr && made.size_ > 0)
    throw usage_error{fmt::format("a buffer of {} elements cannot start at null", made.size_)};
  made.owner_ = std::move(owner);
  made.data_ = data;
  made.shape_ = std::move(shape);
  made.stream_ = stream;
  made.type_ = type;
  made.memory_ = memory;
  return made;
}

buffer buffer::wrap(void* data, element_kind type, std::size_t size, memory_kind memory,
                    stream_handle stream) {
  return detail::buffer_access::make(nullptr, data, type, {size}, memory, stream);
}

void buffer::require_side(memory_kind side) const {
  if ((memory_ == memory_kind::device) != (side == memory_kind::device))
    throw usage_error{fmt::format("{} cannot be accessed from the {}; copy it there first",
                                  detail::describe(*this), detail::name_of(side))};
}

void buffer::require_type(element_kind type) const {
  if (type != type_)
    throw usage_error{fmt::format("{} cannot be accessed as {}", detail::describe(*this),
                                  detail::facts_of(type).name)};
}

buffer buffer::slice(std::size_t first, std::size_t count) const {
  if (shape_.empty() || first > shape_[0] || count > shape_[0] - first)
    throw usage_error{
        fmt::format("{} has no slice of {} from {}", detail::describe(*this), count, first)};
  buffer_shape shape = shape_;
  shape[0] = first;
  std::byte* start = detail::buffer_access::data(*this) + detail::bytes_in(type_, shape);
  shape[0] = count;
  return detail::buffer_access::make(owner_, start, type_, std::move(shape), memory_, stream_);
}

buffer buffer::reshape(buffer_shape shape) const {
  if (detail::bytes_in(type_, shape) != size_bytes())
    throw usage_error{
        fmt::format("{} cannot take the shape {}", detail::describe(*this), shape_text(shape))};
  return detail::buffer_access::make(owner_, data_, type_, std::move(shape), memory_, stream_);
}

} // namespace actors
