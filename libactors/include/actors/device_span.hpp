#pragma once

#include "actors/element.hpp"
#include "actors/error.hpp"

#include <cstddef>
#include <cstdint>
#include <type_traits>

struct CUstream_st; // NOLINT(readability-identifier-naming)

namespace actors {

/// The same type as `cudaStream_t`. Null is the default stream of the rank's GPU.
using stream_handle = ::CUstream_st*;

/// Where elements are kept.
enum class memory_kind : std::uint8_t {
  host,
  /// Host memory that a GPU copies to and from at full speed.
  pinned,
  device,
};

/// Elements in a GPU's memory, and the stream whose work they follow. It owns nothing, and it is
/// not a range, so that host code cannot read it by accident.
template <element T>
class device_span {
public:
  /// The type of the elements.
  using element_type = T;

  /// No elements.
  device_span() = default;

  /// Refers to elements on a GPU.
  /// @param data The address of the first.
  /// @param size How many there are.
  /// @param stream A call on them starts after the work on this stream.
  device_span(T* data, std::size_t size, stream_handle stream = nullptr)
      : data_(data), size_(size), stream_(stream) {}

  /// A read-only span of the same elements.
  /// @param other A writable span.
  template <class Other>
    requires std::is_same_v<const Other, T>
  device_span(const device_span<Other>& other)
      : device_span(other.data(), other.size(), other.stream()) {}

  /// The address of the first element.
  T* data() const { return data_; }

  /// The number of elements.
  std::size_t size() const { return size_; }

  /// The stream whose work they follow.
  stream_handle stream() const { return stream_; }

  /// Some of the elements.
  /// @param first The index of the first.
  /// @param count How many.
  /// @throws usage_error if they are not all there.
  device_span subspan(std::size_t first, std::size_t count) const {
    if (first > size_ || count > size_ - first)
      throw usage_error{"a subspan reaches past the end of its device_span"};
    return {data_ + first, count, stream_};
  }

  /// The same elements, following the work on another stream.
  /// @param stream That stream.
  device_span on(stream_handle stream) const { return {data_, size_, stream}; }

private:
  T* data_ = nullptr;
  std::size_t size_ = 0;
  stream_handle stream_ = nullptr;
};

namespace detail {

/// A buffer's elements with their type known, and the side that they are on known at run time.
template <class T>
struct placed_span : private device_span<T> {
  using typename device_span<T>::element_type;
  using device_span<T>::data;
  using device_span<T>::size;
  using device_span<T>::stream;

  placed_span(device_span<T> elements, memory_kind where)
      : device_span<T>(elements), memory(where) {}

  memory_kind memory;
};

template <class T>
inline constexpr bool is_placed = false;
template <class T>
inline constexpr bool is_placed<device_span<T>> = true;
template <class T>
inline constexpr bool is_placed<placed_span<T>> = true;

template <class T>
inline constexpr bool refers_elsewhere<device_span<T>> = true;
template <class T>
inline constexpr bool refers_elsewhere<placed_span<T>> = true;

} // namespace detail

} // namespace actors
