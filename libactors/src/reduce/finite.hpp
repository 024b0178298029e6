#pragma once

#include "actors/element.hpp"

#include <optional>
#include <span>

namespace actors::detail {

struct non_finite {
  std::size_t index = 0;
  /// A NaN or an infinity.
  double value = 0;
};

/// The first element of `data` that is, or has a part that is, not finite.
std::optional<non_finite> first_non_finite(std::span<const std::byte> data,
                                           const element_type& type);

} // namespace actors::detail
