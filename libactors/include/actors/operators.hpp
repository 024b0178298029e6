#pragma once

#include "actors/element.hpp"

#include <array>
#include <cstring>
#include <memory>
#include <string>
#include <utility>

namespace actors {

/// A built-in operator chosen at run time. One that does not fit the data is a `usage_error`,
/// whereas the constants below are checked by the compiler.
enum class reduce_op : std::uint8_t {
  sum,
  prod,
  min,
  max,
  avg,
  logical_and,
  logical_or,
  logical_xor,
  bit_and,
  bit_or,
  bit_xor,
  min_loc,
  max_loc,
};

/// A built-in operator chosen at compile time.
template <reduce_op Op>
struct builtin_op {
  /// The same operator, for a choice at run time.
  constexpr operator reduce_op() const { return Op; }
};

/// Adds integers, reals and complex numbers. Integers wrap around.
inline constexpr builtin_op<reduce_op::sum> sum;
/// Multiplies integers, reals and complex numbers. Integers wrap around.
inline constexpr builtin_op<reduce_op::prod> prod;
/// The mean. Integers are summed and then divided; other numbers are scaled and then summed, as in
/// NCCL.
inline constexpr builtin_op<reduce_op::avg> avg;
/// The least of integers, reals or bools. A NaN wins.
inline constexpr builtin_op<reduce_op::min> min;
/// The greatest of integers, reals or bools. A NaN wins.
inline constexpr builtin_op<reduce_op::max> max;
/// For integers and bool: 1 if none is 0, or else 0.
inline constexpr builtin_op<reduce_op::logical_and> logical_and;
/// For integers and bool: 1 if any is not 0, or else 0.
inline constexpr builtin_op<reduce_op::logical_or> logical_or;
/// For integers and bool: 1 if an odd number are not 0, or else 0.
inline constexpr builtin_op<reduce_op::logical_xor> logical_xor;
/// For integers and bool: the bits that all have.
inline constexpr builtin_op<reduce_op::bit_and> bit_and;
/// For integers and bool: the bits that any has.
inline constexpr builtin_op<reduce_op::bit_or> bit_or;
/// For integers and bool: the bits that an odd number have.
inline constexpr builtin_op<reduce_op::bit_xor> bit_xor;
/// The least of `located` integers or reals. Among equal values the lowest index wins.
inline constexpr builtin_op<reduce_op::min_loc> min_loc;
/// The greatest of `located` integers or reals. Among equal values the lowest index wins.
inline constexpr builtin_op<reduce_op::max_loc> max_loc;

/// A user's operator on host memory: `T function(const T& so_far, const T& next)`. It is applied
/// in rank order, on any of the job's threads, and must do the same on every rank. Functions
/// cannot be compared, so it is the name that must agree.
template <std::copy_constructible Function>
class user_op {
public:
  /// Names a function as an operator.
  /// @param name What must agree, and what reports show.
  /// @param combine Combines two elements.
  user_op(std::string name, Function combine)
      : name_(std::move(name)), function_(std::move(combine)) {}

  /// The name that it was given.
  const std::string& name() const { return name_; }

  /// The function that it was given.
  const Function& function() const { return function_; }

private:
  std::string name_;
  Function function_;
};

namespace detail {

constexpr bool fits(reduce_op op, const element_type& type) {
  bool ordered = is_integer(type.kind) || is_real(type.kind);
  bool boolean = type.kind == element_kind::boolean;
  if (op == reduce_op::min_loc || op == reduce_op::max_loc)
    return type.is_located && ordered;
  if (type.is_located || op > reduce_op::max_loc)
    return false;
  if (op == reduce_op::min || op == reduce_op::max)
    return ordered || boolean;
  if (op == reduce_op::sum || op == reduce_op::prod || op == reduce_op::avg)
    return ordered || is_complex(type.kind);
  return is_integer(type.kind) || boolean;
}

template <class Op, class T>
inline constexpr bool op_fits = std::is_same_v<Op, reduce_op>;

template <reduce_op Op, class T>
inline constexpr bool op_fits<builtin_op<Op>, T> = fits(Op, type_of<T>);

template <class Function, class T>
inline constexpr bool op_fits<user_op<Function>, T> =
    std::is_invocable_r_v<T, const Function&, const T&, const T&>;

/// Sets `out[i] = a[i] op b[i]`. `out` may be `a` or `b`.
using combine_function = void (*)(std::byte* out, const std::byte* a, const std::byte* b,
                                  std::size_t count, const void* state);

/// What the compiled core can do with one type of `user_op`.
struct user_op_table {
  combine_function combine;
  std::string_view (*name)(const void* state);
  std::shared_ptr<const void> (*copy)(const void* state);
};

/// An operator as the compiled core sees it.
struct erased_op {
  reduce_op builtin = reduce_op::sum;
  /// Set for a user's operator, as is `state`.
  const user_op_table* user = nullptr;
  const void* state = nullptr;
};

/// Reads a `T` from memory that need not be aligned for it.
template <class T>
T load_element(const std::byte* from) {
  std::array<std::byte, sizeof(T)> bytes;
  std::memcpy(bytes.data(), from, bytes.size());
  return std::bit_cast<T>(bytes);
}

template <class T, class Op>
inline constexpr user_op_table table_of = {
    [](std::byte* out, const std::byte* a, const std::byte* b, std::size_t count,
       const void* state) {
      const auto& function = static_cast<const Op*>(state)->function();
      for (std::size_t at = 0; at < count * sizeof(T); at += sizeof(T)) {
        const T combined = function(load_element<T>(a + at), load_element<T>(b + at));
        std::memcpy(out + at, &combined, sizeof(T));
      }
    },
    [](const void* state) -> std::string_view { return static_cast<const Op*>(state)->name(); },
    [](const void* state) -> std::shared_ptr<const void> {
      return std::make_shared<Op>(*static_cast<const Op*>(state));
    },
};

template <class T>
erased_op erase_op(reduce_op op) {
  return {op, nullptr, nullptr};
}

template <class T, class Function>
erased_op erase_op(const user_op<Function>& op) {
  return {reduce_op::sum, &table_of<T, user_op<Function>>, &op};
}

} // namespace detail

/// An operator that can reduce elements of type `T`.
template <class Op, class T>
concept operator_for = detail::op_fits<Op, T>;

/// An operator that can form running totals of `T`: any that reduces it, but `avg`.
template <class Op, class T>
concept scan_operator_for = operator_for<Op, T> && !std::is_same_v<Op, builtin_op<reduce_op::avg>>;

} // namespace actors
