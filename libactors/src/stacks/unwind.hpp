#pragma once

#include <array>
#include <cstddef>
#include <span>

namespace actors::detail {

/// The return addresses of one thread, innermost first. A deeper stack loses its outer frames.
struct raw_stack {
  std::span<void* const> addresses() const { return std::span{room}.first(depth); }

  std::array<void*, 128> room;
  std::size_t depth = 0;
};

/// Takes this thread's stack.
void unwind(raw_stack& into);

/// In a signal handler: takes the stack that the signal interrupted. `unwind` must have run before.
void unwind_interrupted(raw_stack& into);

/// In the handler of a fault at `address`, with its third argument: if the thread has called a bad
/// pointer, which leaves nothing to unwind, moves it back into the caller. It cannot go on after.
void undo_bad_call(const void* address, void* context);

/// As `unwind`, for a thread that does so at every call. It is many times faster where libunwind
/// is installed, which remembers the layout of each frame that it has seen.
void unwind_often(raw_stack& into);

} // namespace actors::detail
