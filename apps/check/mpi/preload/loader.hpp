#pragma once

// Finds the MPI that this process has loaded, and loads the layer for it.

#include "intercepted_call.hpp"

namespace check {

/// Ends the process with a message, since it cannot be checked.
[[noreturn, gnu::format(printf, 1, 2)]] void refuse(const char* format, ...);

/// Whether an address is in the library that has MPI's C functions.
bool is_in_mpi(const void* address);

wrapper find_wrapper(const char* name);

} // namespace check
