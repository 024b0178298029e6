#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

namespace actors::detail {

/// One function under way, in words that mean the same in every process.
struct stack_frame {
  /// Without parameters and template arguments. It is empty where there are no symbols.
  std::string function = {};
  /// Without debug information the line is 0, and the file is the program or shared library.
  std::string file = {};
  std::uint32_t line = 0;
  /// Where there are no symbols: the address in that file, as `addr2line` takes it.
  std::uint64_t offset = 0;

  auto operator<=>(const stack_frame&) const = default;
};

/// The user's frames, innermost first.
using call_stack = std::vector<stack_frame>;

/// Ranks that have the same stack.
struct stack_group {
  std::vector<int> ranks = {};
  call_stack frames = {};
  /// They were interrupted for it, outside any call.
  bool is_running = false;
};

} // namespace actors::detail
