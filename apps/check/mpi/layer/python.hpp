#pragma once

// Under mpi4py, a call's site is the script's line. Python is found at run time, if it is there.

#include <actors/announce.h>

#include <optional>

namespace check {

/// Notes whether mpi4py is loaded. It is called once, before any other function here.
void find_mpi4py();

/// This thread's place in its script, if `caller` is in mpi4py.
std::optional<actors_site> python_site(const void* caller);

/// Writes out what the script has printed.
void flush_python();

} // namespace check
