#pragma once

// Which threads could make a call under MPI_THREAD_MULTIPLE: all but those that MPI_Init starts.

#include "intercepted_call.hpp"

#include <cstddef>

namespace check {

/// Carries out MPI_Init or its like, and notes the threads that it starts.
int initialize_noting_threads(const intercepted_call& call);

/// As `actors_hooks::threads`.
std::size_t list_program_threads(void* context, int* ids, std::size_t room);

} // namespace check
