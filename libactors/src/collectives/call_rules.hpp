#pragma once

#include "protocol/call.hpp"

#include <string_view>

namespace actors::detail {

/// Checks what member `rank` of `size` can check alone, clears the arguments that it ignores, and
/// sets the count. Throws `usage_error`.
void check_call(call& made, int rank, int size);

/// Throws a `usage_error` that says which call has `problem`.
[[noreturn]] void refuse(const call& made, std::string_view problem);

inline bool overlap(std::span<const std::byte> a, std::span<const std::byte> b) {
  return !a.empty() && !b.empty() && std::less<>{}(a.data(), b.data() + b.size()) &&
         std::less<>{}(b.data(), a.data() + a.size());
}

} // namespace actors::detail
