#pragma once

// From a buffer's element type, which is a value, to the communicator's calls, which are templates.

#include "actors/checked_fields.hpp"
#include "actors/communicator.hpp"
#include "actors/device.hpp"

#include <limits>

namespace actors::patterns {

/// The tag of the patterns' own sends, far from any that a user would choose.
inline constexpr tag pattern_tag{std::numeric_limits<int>::min()};

template <class... Types, class Action>
void with_type_among(element_kind kind, const Action& action) {
  static_assert(sizeof...(Types) == static_cast<std::size_t>(element_kind::opaque));
  ((kind == detail::kind_of<Types> ? action(Types{}) : void()), ...);
}

/// Calls `action` with a zero of the type `kind`.
template <class Action>
void with_type(element_kind kind, const Action& action) {
  with_type_among<std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
                  std::uint16_t, std::uint32_t, std::uint64_t, bool, f16, bf16, float, double,
                  std::complex<float>, std::complex<double>, f8_e4m3, f8_e5m2>(kind, action);
}

/// Calls `action` with the elements of `in` and `out`, as a communicator takes them.
template <class Action>
void with_elements(const buffer& in, const buffer& out, const Action& action) {
  with_type(in.type(), [&]<class T>(T) { action(in.as<T>(), out.as<T>()); });
}

void add_send(transfers& group, const buffer& data, int to);
void add_recv(transfers& group, const buffer& data, int from);

/// A buffer of zeros with the element type and the memory of `like`.
buffer zeros_like(device_context& device, const buffer& like, buffer_shape shape);

/// The same with its elements unset.
buffer allocate_like(device_context& device, const buffer& like, buffer_shape shape);

/// `data` as one axis.
buffer flat(const buffer& data);

bool is_on_gpu(const buffer& data);

/// The fields that every pattern checks: which it is, and the type and memory of `data`.
checked_fields fields_of(std::string_view pattern, const buffer& data, const call_info& info);

} // namespace actors::patterns
