#pragma once

#include "actors/device_span.hpp"

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

namespace actors {

/// What a `buffer` can hold: the types that have an `element_kind`.
template <class T>
concept storable = detail::kind_of<std::remove_const_t<T>> != element_kind::opaque;

/// The length of each axis, outermost first. A scalar has none.
using buffer_shape = std::vector<std::size_t>;

namespace detail {

struct buffer_access;

} // namespace detail

/// A dense, row-major array in host, pinned or device memory, made by a `device_context`.
///
/// Copies and slices share its memory, which lasts as long as the last of them.
class ACTORS_EXPORT buffer {
public:
  /// A buffer of no elements.
  buffer() = default;

  /// Wraps host memory that somebody else owns, as one axis.
  /// @param elements They must outlive the buffer.
  /// @throws usage_error if there are elements at null.
  template <storable T, std::size_t Extent>
    requires(!std::is_const_v<T>)
  static buffer view(std::span<T, Extent> elements) {
    return wrap(elements.data(), detail::kind_of<T>, elements.size(), memory_kind::host, nullptr);
  }

  /// Wraps device memory that somebody else owns, as one axis, with its stream.
  /// @param elements They must outlive the buffer.
  /// @throws usage_error if there are elements at null.
  template <storable T>
    requires(!std::is_const_v<T>)
  static buffer view(device_span<T> elements) {
    return wrap(elements.data(), detail::kind_of<T>, elements.size(), memory_kind::device,
                elements.stream());
  }

  /// The type of the elements.
  element_kind type() const { return type_; }

  /// Where the elements are.
  memory_kind memory() const { return memory_; }

  /// The length of each axis.
  const buffer_shape& shape() const { return shape_; }

  /// The number of elements.
  std::size_t size() const { return size_; }

  /// The bytes that the elements take.
  std::size_t size_bytes() const { return size_ * detail::facts_of(type_).size; }

  /// The stream that orders the work on a device buffer.
  stream_handle stream() const { return stream_; }

  /// The elements, for host code.
  /// @throws usage_error if they are not of type `T`, or are on a GPU.
  template <storable T>
  std::span<T> host() const {
    require_side(memory_kind::host);
    return {typed<T>(), size_};
  }

  /// The elements, for device code.
  /// @throws usage_error if they are not of type `T`, or not on a GPU.
  template <storable T>
  device_span<T> device() const {
    require_side(memory_kind::device);
    return {typed<T>(), size_, stream_};
  }

  /// The elements, for a communicator's call, wherever they are.
  /// @throws usage_error if they are not of type `T`.
  template <storable T>
  detail::placed_span<T> as() const {
    return {{typed<T>(), size_, stream_}, memory_};
  }

  /// Some entries of the outermost axis.
  /// @param first The index of the first.
  /// @param count How many.
  /// @throws usage_error if they are not all there, or there is no axis.
  buffer slice(std::size_t first, std::size_t count) const;

  /// The same elements under another shape.
  /// @param shape The new shape.
  /// @throws usage_error if it has another size.
  buffer reshape(buffer_shape shape) const;

private:
  friend struct detail::buffer_access;

  static buffer wrap(void* data, element_kind type, std::size_t size, memory_kind memory,
                     stream_handle stream);
  void require_side(memory_kind side) const;
  void require_type(element_kind type) const;

  template <class T>
  T* typed() const {
    require_type(detail::kind_of<std::remove_const_t<T>>);
    return static_cast<T*>(data_);
  }

  std::shared_ptr<void> owner_;
  void* data_ = nullptr;
  buffer_shape shape_ = buffer_shape(1);
  std::size_t size_ = 0;
  stream_handle stream_ = nullptr;
  element_kind type_ = element_kind::u8;
  memory_kind memory_ = memory_kind::host;
};

} // namespace actors
