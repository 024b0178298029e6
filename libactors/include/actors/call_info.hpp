#pragma once

#include <concepts>
#include <limits>
#include <source_location>
#include <string_view>

namespace actors {

/// The last argument of every call: an optional label, and the place of the call.
///
/// The label must agree between ranks; a call that outlasts its expression copies it. A wrapper
/// that takes a `call_info` itself and passes it on has its own callers shown in reports.
class call_info {
public:
  /// No label.
  /// @site_param
  call_info(std::source_location site = std::source_location::current()) : site_(site) {}

  /// A label, which this only refers to.
  /// @param label A string of any kind.
  /// @site_param
  template <std::convertible_to<std::string_view> Label>
    requires(!std::same_as<Label, std::nullptr_t>)
  call_info(const Label& label, std::source_location site = std::source_location::current())
      : label_(label), site_(site) {}

  /// The label, or an empty string.
  std::string_view label() const { return label_; }

  /// The place of the call.
  const std::source_location& site() const { return site_; }

private:
  std::string_view label_;
  std::source_location site_;
};

/// Tells apart the messages between two ranks. Those with one tag arrive in order.
struct tag {
  /// Makes a tag. It is explicit, so that a rank cannot be mistaken for one.
  /// @param number Any number.
  constexpr explicit tag(int number = 0) : value(number) {}

  /// Its number.
  int value;
};

/// A peer that is not there. A send to it or a receive from it does nothing.
inline constexpr int no_rank = std::numeric_limits<int>::min();

/// The colour of a rank that wants no part of a split.
inline constexpr int no_color = std::numeric_limits<int>::min();

} // namespace actors
