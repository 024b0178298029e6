#pragma once

#include <cstddef>

namespace actors::detail {

/// A sentence as a template argument of a deleted function, so that the compiler's error quotes it.
/// A `static_assert` would read better, but a `requires` expression could not detect it.
struct rule {
  rule() = default;

  consteval rule(const char* sentence) {
    for (std::size_t at = 0; sentence[at] != '\0'; ++at)
      text[at] = sentence[at];
  }

  constexpr explicit operator bool() const { return text[0] != '\0'; }

  char text[100] = {}; // NOLINT(modernize-avoid-c-arrays): compilers print only these as text
};

} // namespace actors::detail
