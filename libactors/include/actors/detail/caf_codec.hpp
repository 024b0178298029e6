#pragma once

// A type that CAF can inspect travels as the length of its CAF encoding, and then that encoding.

#include "actors/detail/caf_version.hpp"
#include "actors/structured.hpp"

#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/binary_deserializer.hpp>
#include <caf/binary_serializer.hpp>

#if !ACTORS_CAF_1
#include "actors/detail/caf_deserializer.hpp"
#endif

namespace actors::detail {

#if ACTORS_CAF_1

// CAF would follow a smart pointer, which has an `element_type`.
template <class T>
concept caf_inspectable = requires(caf::binary_serializer& sink, T& value) {
  inspect(sink, value);
} || (requires { sizeof(caf::inspector_access<T>); } && !requires { typename T::element_type; });

using caf_bytes = caf::byte_buffer;

template <class T>
bool caf_save(caf_bytes& bytes, T& value) {
  return caf::binary_serializer{bytes}.apply(value);
}

template <class T>
bool caf_load(std::span<const std::byte> bytes, T& value) {
  return caf::binary_deserializer{bytes.data(), bytes.size()}.apply(value);
}

#else

template <class T>
concept caf_inspectable = requires(caf::serializer& sink, T& value) { inspect(sink, value); };

using caf_bytes = std::vector<char>;

template <class T>
bool caf_save(caf_bytes& bytes, T& value) {
  return !caf::binary_serializer{nullptr, bytes}(value);
}

template <class T>
bool caf_load(std::span<const std::byte> bytes, T& value) {
  return !bounded_deserializer{bytes}(value);
}

#endif

// CAF does not save a type that is declared unsafe, whatever its `inspect` says.
template <caf_inspectable T>
  requires(!caf::allowed_unsafe_message_type<T>::value)
struct foreign_codec<T> {
  static void write(encoder& sink, const T& value) {
    caf_bytes bytes;
    if (!detail::caf_save(bytes, const_cast<T&>(value)))
      sink.fail("CAF cannot save its " + std::string{name_of<T>()});
    sink.write_number(bytes.size());
    sink.write_bytes(bytes.data(), bytes.size());
  }

  static void read(decoder& source, T& value) {
    if (!detail::caf_load(source.take(source.read_length()), value))
      source.fail("CAF cannot load its " + std::string{name_of<T>()});
  }
};

} // namespace actors::detail
