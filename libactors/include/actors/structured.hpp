#pragma once

#include "actors/detail/decoder.hpp"
#include "actors/detail/encoder.hpp"

namespace actors {

/// What can travel as a value: an element; a standard string, container, pair, tuple, optional,
/// variant or array of such types; or a plain aggregate of them. No part may be a pointer or a
/// view.
///
/// Any other class needs a default constructor and one function, as a friend or in its namespace:
/// `auto actors_fields(T& self) { return std::tie(self.a, self.b); }`.
template <class T>
concept structured = std::is_object_v<T> && !std::is_array_v<T> &&
                     detail::signature_of<std::remove_cv_t<T>>.can_travel;

namespace detail {

/// The type of the bytes that encode one `T`.
template <class T>
inline constexpr element_type encoded_type_of = {.kind = element_kind::opaque,
                                                 .is_located = false,
                                                 .size = 1,
                                                 .id = signature_of<T>.hash,
                                                 .name = signature_text<T>,
                                                 .is_encoded = true};

/// The type of a `bytewise` element. For any other `T`, its encoded type.
template <structured T>
inline constexpr element_type structured_type_of =
    bytewise<T> ? type_of<T> : encoded_type_of<std::remove_cv_t<T>>;

/// Appends `value` to `out`, in one byte or more. If it throws, `out` is as it was.
template <structured T>
void encode(std::vector<std::byte>& out, const T& value) {
  encoder sink{out, signature_text<std::remove_cv_t<T>>};
  if constexpr (bytewise<T>) {
    sink.write_bytes(std::addressof(value), sizeof(T));
  } else {
    std::size_t before = out.size();
    try {
      sink.write(value);
    } catch (...) {
      out.resize(before);
      throw;
    }
  }
}

/// The value that all of `bytes` encode. Throws `error` if there is none.
template <structured T>
T decode(std::span<const std::byte> bytes) {
  decoder source{bytes, signature_text<std::remove_cv_t<T>>};
  auto value = blank<std::remove_cv_t<T>>();
  if constexpr (bytewise<T> && !std::is_same_v<std::remove_cv_t<T>, bool>)
    source.read_bytes(std::addressof(value), sizeof(T));
  else
    source.read(value);
  source.finish();
  return value;
}

} // namespace detail

} // namespace actors
