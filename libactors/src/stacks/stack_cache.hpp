#pragma once

#include "protocol/call_stack.hpp"

#include <unordered_map>

namespace actors::detail {

/// The stack of a call.
struct kept_stack {
  /// It lasts as long as the process. Null once the process has seen too many different ones.
  const call_stack* frames = nullptr;
  /// A hash of the functions and lines. Addresses would not do: they differ between processes, and
  /// an optimiser may copy one call of the source to several.
  std::uint64_t digest = 0;
};

/// One rank's stacks by their addresses, so that each is put into words once.
class stack_cache {
public:
  /// The calling thread's stack.
  kept_stack here();

private:
  std::unordered_map<std::uint64_t, kept_stack> by_addresses_;
};

} // namespace actors::detail
