#pragma once

// Each call has one deleted overload, whose last template argument is the rule that its arguments
// break. `broken` exists only for arguments that break one, so that overload never competes with a
// valid call.

#include "actors/detail/caller.hpp"
#include "actors/detail/encoded_args.hpp"
#include "actors/detail/rule.hpp"

#include <initializer_list>

namespace actors::detail::misuse {

inline constexpr rule element_rule =
    "an element must be trivially copyable, and neither a pointer nor a view";

inline constexpr rule value_rule =
    "a value must hold no pointer or view, and be a plain aggregate or have actors_fields";

consteval rule first_broken(std::initializer_list<rule> rules) {
  for (const rule& each : rules)
    if (each)
      return each;
  return {};
}

template <class Data>
concept has_elements = std::ranges::range<Data> || placed_data<Data>;

template <class T>
inline constexpr bool is_operator = std::is_same_v<T, reduce_op>;
template <reduce_op Op>
inline constexpr bool is_operator<builtin_op<Op>> = true;
template <class Function>
inline constexpr bool is_operator<user_op<Function>> = true;

template <class T, class Argument>
consteval rule check_operator() {
  if constexpr (is_operator<Argument>)
    if constexpr (!operator_for<Argument, T>)
      return "the operator must fit the element type; actors::user_op makes one that does";
  return {};
}

template <class Argument = void, class... Rest>
consteval rule check_tag() {
  if (std::is_integral_v<Argument> || std::is_enum_v<Argument>)
    return "a number is not a tag: write actors::tag{7}";
  return {};
}

template <call_style Style, class Data>
consteval rule check_source() {
  if constexpr (source<Data, Style>)
    return {};
  else if constexpr (readable_data<Data>)
    return "an async call outlives a temporary container: keep the container in a variable";
  else if constexpr (std::ranges::contiguous_range<Data>)
    return element_rule;
  else if constexpr (element<std::remove_cvref_t<Data>>)
    return "one value is not a buffer: use a _value call such as all_reduce_value, or a span of "
           "one";
  else
    return "a buffer must be a contiguous range (vector, array, span), a device_span or a "
           "buffer::as";
}

template <call_style Style, class Data>
consteval rule check_target() {
  if (source<Data, Style> && !target<Data, Style>)
    return "a buffer that the call writes must not be const";
  return check_source<Style, Data>();
}

/// `Second` is the output, unless the call is in place.
template <call_style Style, class In, class Second, class... Rest>
consteval rule check_collective() {
  using output = std::conditional_t<has_elements<Second>, Second, In>;
  if constexpr (!source<In, Style> || !target<output, Style>)
    return first_broken({check_source<Style, In>(), check_target<Style, output>()});
  else if constexpr (!target_for<output, In, Style>)
    return "the input and the output must have the same element type";
  else
    return first_broken({check_operator<element_of<In>, std::remove_cvref_t<Second>>(),
                         check_operator<element_of<In>, std::remove_cvref_t<Rest>>()...});
}

template <class T, class... Rest>
consteval rule check_value() {
  if constexpr (!transferable<T>)
    return element_rule;
  else if constexpr (!element<T> && (is_operator<Rest> || ...))
    return "a _value call reduces one element: give a container to a call such as all_reduce";
  else
    return first_broken({check_operator<T, Rest>()...});
}

template <call_style Style, class Data>
consteval rule check_host_target() {
  if (placed_data<Data>)
    return "recv_up_to needs a contiguous range (vector, array, span) in host memory";
  return check_target<Style, Data>();
}

template <rule... Rules>
  requires(static_cast<bool>(Rules) || ...)
struct broken {
  static constexpr rule first = first_broken({Rules...});
};

template <call_style Style, class... Arguments>
using in_buffers = broken<check_collective<Style, Arguments...>()>;

template <class... Arguments>
using in_value = broken<check_value<Arguments...>()>;

template <bool CanTravel, class... Rest>
using in_moved_value = broken<CanTravel ? rule{} : value_rule, check_tag<Rest...>()>;

template <call_style Style, class Data, class... Rest>
using in_send = broken<check_source<Style, Data>(), check_tag<Rest...>()>;

template <call_style Style, class Data, class... Rest>
using in_recv = broken<check_target<Style, Data>(), check_tag<Rest...>()>;

} // namespace actors::detail::misuse
