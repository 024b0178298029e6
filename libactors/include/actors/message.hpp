#pragma once

#include "actors/buffer.hpp"
#include "actors/structured.hpp"

namespace actors {

/// A message or a reply that carries a buffer beside a value.
template <structured T>
struct with_buffer {
  /// What travels in the message itself.
  T value;
  /// It arrives as a copy with the same type and shape: in the receiver's device memory if it was
  /// on a GPU, and otherwise in host memory.
  buffer data;
};

namespace detail {

template <class T>
inline constexpr bool has_buffer = std::is_same_v<T, buffer>;

template <class T>
inline constexpr bool has_buffer<with_buffer<T>> = true;

} // namespace detail

/// What an inbox can list, and what a handler can reply.
template <class T>
concept message = detail::has_buffer<T> || structured<T>;

} // namespace actors
