#pragma once

#include "actors/detail/hash.hpp"
#include "actors/fp8.hpp"
#include "actors/half.hpp"

#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <string_view>
#include <type_traits>

// CUDA's own small floats, which match the library's without a CUDA header being needed here.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
struct __half;
struct __nv_bfloat16;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace actors {

/// The element types that the library knows. It only moves the 8-bit floats and `opaque` ones.
enum class element_kind : std::uint8_t {
  i8,
  i16,
  i32,
  i64,
  u8,
  u16,
  u32,
  u64,
  boolean,
  f16,
  bf16,
  f32,
  f64,
  complex_f32,
  complex_f64,
  f8_e4m3,
  f8_e5m2,
  opaque,
};

/// A value and where it came from, for `min_loc` and `max_loc`.
template <class T>
struct located {
  /// What is compared.
  T value;
  /// Where it came from, such as a rank or a position.
  std::int64_t index;

  friend bool operator==(const located&, const located&) = default;
};

template <class T>
located(T, std::int64_t) -> located<T>;

namespace detail {

/// Whether a `T` only points at its data, so that its bytes mean nothing to another rank.
template <class T>
inline constexpr bool refers_elsewhere =
    std::is_pointer_v<T> || std::is_member_pointer_v<T> || std::is_null_pointer_v<T> ||
    std::ranges::view<T> || std::contiguous_iterator<T> ||
    !std::is_same_v<std::unwrap_reference_t<T>, T>;

template <std::ranges::range T>
  requires(!std::ranges::view<T> && std::is_trivially_copyable_v<T>)
inline constexpr bool refers_elsewhere<T> = refers_elsewhere<std::ranges::range_value_t<T>>;

} // namespace detail

/// What can travel between ranks: a trivially copyable type that is neither pointer nor view.
template <class T>
concept element = std::is_trivially_copyable_v<T> && !detail::refers_elsewhere<std::remove_cv_t<T>>;

namespace detail {

template <class T>
inline constexpr element_kind kind_of = element_kind::opaque;

template <std::integral T>
  requires(sizeof(T) <= 8)
inline constexpr element_kind kind_of<T> =
    static_cast<element_kind>((std::is_signed_v<T> ? 0 : 4) + std::countr_zero(sizeof(T)));

template <>
inline constexpr element_kind kind_of<bool> = element_kind::boolean;
template <>
inline constexpr element_kind kind_of<f16> = element_kind::f16;
template <>
inline constexpr element_kind kind_of<bf16> = element_kind::bf16;
template <>
inline constexpr element_kind kind_of<float> = element_kind::f32;
template <>
inline constexpr element_kind kind_of<double> = element_kind::f64;
template <>
inline constexpr element_kind kind_of<std::complex<float>> = element_kind::complex_f32;
template <>
inline constexpr element_kind kind_of<std::complex<double>> = element_kind::complex_f64;
template <>
inline constexpr element_kind kind_of<f8_e4m3> = element_kind::f8_e4m3;
template <>
inline constexpr element_kind kind_of<f8_e5m2> = element_kind::f8_e5m2;
template <>
inline constexpr element_kind kind_of<::__half> = element_kind::f16;
template <>
inline constexpr element_kind kind_of<::__nv_bfloat16> = element_kind::bf16;
template <>
inline constexpr element_kind kind_of<::__nv_fp8_e4m3> = element_kind::f8_e4m3;
template <>
inline constexpr element_kind kind_of<::__nv_fp8_e5m2> = element_kind::f8_e5m2;

template <class T>
inline constexpr element_kind located_kind_of = element_kind::opaque;

template <class T>
inline constexpr element_kind located_kind_of<located<T>> = kind_of<T>;

/// An element type as the compiled core sees it.
struct element_type {
  /// For `located<T>`, the kind of `T`.
  element_kind kind;
  bool is_located;
  std::size_t size;
  /// Equal exactly for types that match.
  std::uint64_t id;
  /// The C++ name of an opaque type.
  std::string_view name;
  /// Whether the elements are the bytes of one encoded value, whose type `id` and `name` describe.
  bool is_encoded = false;
};

template <class T>
constexpr std::string_view name_of() {
  std::string_view signature = __PRETTY_FUNCTION__;
  signature.remove_prefix(signature.find("T = ") + 4);
  std::size_t end = signature.find(';');
  return signature.substr(0, end == std::string_view::npos ? signature.size() - 1 : end);
}

template <class T>
constexpr element_type describe_type() {
  constexpr bool is_located = located_kind_of<T> != element_kind::opaque;
  constexpr element_kind kind = is_located ? located_kind_of<T> : kind_of<T>;
  std::string_view name = kind == element_kind::opaque ? name_of<T>() : std::string_view{};
  std::uint64_t id = mix(mix(hash_name(name), sizeof(T)), static_cast<std::uint64_t>(kind));
  return {kind, is_located, sizeof(T), id, name};
}

template <class T>
inline constexpr element_type type_of = describe_type<std::remove_cv_t<T>>();

constexpr bool is_integer(element_kind kind) {
  return kind <= element_kind::u64;
}

constexpr bool is_real(element_kind kind) {
  return kind >= element_kind::f16 && kind <= element_kind::f64;
}

constexpr bool is_complex(element_kind kind) {
  return kind == element_kind::complex_f32 || kind == element_kind::complex_f64;
}

struct kind_facts {
  std::string_view name;
  std::size_t size;
};

/// The name in reports and the size of `kind`. An opaque type has no size of its own.
constexpr kind_facts facts_of(element_kind kind) {
  constexpr auto table = std::to_array<kind_facts>({
      {"i8", 1},
      {"i16", 2},
      {"i32", 4},
      {"i64", 8},
      {"u8", 1},
      {"u16", 2},
      {"u32", 4},
      {"u64", 8},
      {"bool", 1},
      {"f16", 2},
      {"bf16", 2},
      {"f32", 4},
      {"f64", 8},
      {"complex<f32>", 8},
      {"complex<f64>", 16},
      {"f8_e4m3", 1},
      {"f8_e5m2", 1},
      {"opaque", 0},
  });
  static_assert(table.size() == static_cast<std::size_t>(element_kind::opaque) + 1);
  return kind < element_kind::opaque ? table[static_cast<std::size_t>(kind)] : table.back();
}

/// The name of a message's type.
constexpr std::string_view name_in_reports(const element_type& type) {
  return type.is_located ? "located" : type.name.empty() ? facts_of(type.kind).name : type.name;
}

} // namespace detail

} // namespace actors
