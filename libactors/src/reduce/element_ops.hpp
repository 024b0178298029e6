#pragma once

// What the built-in operators do to single elements, written so that loops over them vectorise.

#include "actors/operators.hpp"

#include <limits>
#include <type_traits>

namespace actors::detail {

template <class T>
inline constexpr bool is_half = std::is_same_v<T, f16> || std::is_same_v<T, bf16>;

/// The type in which a `T` is computed. Unsigned arithmetic wraps where signed would be undefined.
template <class T>
constexpr auto widen(T value) {
  if constexpr (is_half<T>)
    return static_cast<float>(value);
  else if constexpr (std::is_integral_v<T>)
    return static_cast<std::make_unsigned_t<std::common_type_t<T, unsigned>>>(value);
  else
    return value;
}

template <class T>
constexpr bool is_nan(T value) {
  if constexpr (std::is_integral_v<T>)
    return false;
  else
    return __builtin_isnan(widen(value)) != 0;
}

// The library's own product recovers infinities through a call, which would stop vectorisation.
template <class T>
constexpr std::complex<T> multiply(std::complex<T> a, std::complex<T> b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

template <class T>
constexpr T multiply(T a, T b) {
  return static_cast<T>(widen(a) * widen(b));
}

/// Whether `b` displaces `a` as the minimum or maximum. The first NaN stays.
template <bool IsMinimum, class T>
constexpr bool beats(T a, T b) {
  bool holds = IsMinimum ? b >= a : b <= a;
  return static_cast<bool>(static_cast<int>(!holds) & static_cast<int>(!is_nan(a)));
}

template <reduce_op Op, class T>
constexpr T combine(T a, T b) {
  if constexpr (Op == reduce_op::sum || Op == reduce_op::avg)
    return static_cast<T>(widen(a) + widen(b));
  else if constexpr (Op == reduce_op::prod)
    return multiply(a, b);
  else if constexpr ((Op == reduce_op::min || Op == reduce_op::max) && is_half<T>)
    return std::bit_cast<T>(beats < Op == reduce_op::min > (a, b) ? b.bits : a.bits);
  else if constexpr (Op == reduce_op::min || Op == reduce_op::max)
    return beats < Op == reduce_op::min > (a, b) ? b : a;
  else if constexpr (Op == reduce_op::logical_and)
    return static_cast<T>(static_cast<T>(a != 0) & static_cast<T>(b != 0));
  else if constexpr (Op == reduce_op::logical_or)
    return static_cast<T>((a | b) != 0);
  else if constexpr (Op == reduce_op::logical_xor)
    return static_cast<T>((a != 0) != (b != 0));
  else if constexpr (Op == reduce_op::bit_and)
    return static_cast<T>(a & b);
  else if constexpr (Op == reduce_op::bit_or)
    return static_cast<T>(a | b);
  else if constexpr (Op == reduce_op::bit_xor)
    return static_cast<T>(a ^ b);
  else
    return beats < Op == reduce_op::min_loc > (a.value, b.value) ||
                   (a.value == b.value && b.index < a.index)
               ? b
               : a;
}

template <reduce_op Op, class T>
constexpr T identity() {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  if constexpr (Op == reduce_op::min_loc || Op == reduce_op::max_loc)
    return {identity<(Op == reduce_op::min_loc ? reduce_op::min : reduce_op::max),
                     decltype(T::value)>(),
            std::numeric_limits<std::int64_t>::max()};
  else if constexpr ((Op == reduce_op::min || Op == reduce_op::max) && std::is_integral_v<T>)
    return Op == reduce_op::min ? std::numeric_limits<T>::max() : std::numeric_limits<T>::min();
  else if constexpr (Op == reduce_op::min || Op == reduce_op::max)
    return static_cast<T>(Op == reduce_op::min ? infinity : -infinity);
  else if constexpr (Op == reduce_op::bit_and)
    return static_cast<T>(~T{0});
  else
    return static_cast<T>(Op == reduce_op::prod || Op == reduce_op::logical_and ? 1 : 0);
}

/// `value` times 1 / `ranks`, for a real or complex number.
template <class T>
constexpr T share_of(T value, int ranks) {
  using real = decltype(std::real(widen(value)));
  return static_cast<T>(widen(value) * (real{1} / static_cast<real>(ranks)));
}

} // namespace actors::detail
