#pragma once

#include "actors/call_info.hpp"
#include "actors/detail/export.hpp"

#include <concepts>
#include <ranges>
#include <string>

namespace actors {

/// A label with named values that must agree between ranks too. It goes where a label does:
///
///     world.all_reduce(x, sum, checked_fields{"gradients"}.add("step", step));
///
/// The fields become part of the label, as in `gradients {step=3}`, and a report names those that
/// differ.
class ACTORS_EXPORT checked_fields {
public:
  /// Starts with no fields of its own.
  /// @param base A label, or a caller's `call_info` with its fields and call site.
  explicit checked_fields(const call_info& base = {}) : label_(base.label()), site_(base.site()) {}

  /// Adds a text, and returns this object.
  /// @param name What reports call the field.
  /// @param value What must agree.
  checked_fields& add(std::string_view name, std::string_view value);

  /// Adds a number, and returns this object.
  /// @param name What reports call the field.
  /// @param value Integers are compared by value whatever their types, and reals as doubles.
  template <class Number>
    requires std::is_arithmetic_v<Number>
  checked_fields& add(std::string_view name, Number value) {
    return add(name, text_of(value));
  }

  /// Adds a list of numbers, such as a shape, and returns this object.
  /// @param name What reports call the field.
  /// @param values What must agree.
  template <std::ranges::input_range Numbers>
    requires(std::is_arithmetic_v<std::ranges::range_value_t<Numbers>> &&
             !std::convertible_to<const Numbers&, std::string_view>)
  checked_fields& add(std::string_view name, const Numbers& values) {
    std::string listed;
    for (std::ranges::range_value_t<Numbers> value : values)
      listed += (listed.empty() ? "" : ", ") + text_of(value);
    return add(name, '[' + listed + ']');
  }

  /// The label with its fields. The result refers to this object.
  operator call_info() const { return {label_, site_}; }

private:
  static std::string text_of_real(double value);

  template <class Number>
  static std::string text_of(Number value) {
    if constexpr (std::floating_point<Number>)
      return text_of_real(static_cast<double>(value));
    else
      return std::to_string(value);
  }

  std::string label_;
  std::source_location site_;
};

} // namespace actors
