#pragma once

#include "protocol/call_stack.hpp"
#include "stacks/unwind.hpp"

#include <optional>

namespace actors::detail {

/// The user's frames in `taken`, with inlined functions as frames of their own. Those of this
/// library, of CAF and of the standard library's templates are left out. Of the system's libraries
/// it keeps only a function that the user's code has called.
///
/// Any thread may call it. The first call reads the program's debug information.
call_stack user_frames(const raw_stack& taken);

/// The innermost of the user's frames that a call which returns to `address` is made in.
std::optional<stack_frame> frame_returning_to(const void* address);

} // namespace actors::detail
