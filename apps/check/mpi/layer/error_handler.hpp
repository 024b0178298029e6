#pragma once

// MPI_ERRORS_ARE_FATAL would end the job before the verdict that explains the error. So a handler
// that first waits for one stands in for it, which the program does not see.

#include <mpi.h>

namespace check {

/// @param untouched A communicator that keeps MPI_ERRORS_ARE_FATAL until `forget_error_handler`.
void replace_error_handler(MPI_Comm untouched);

void forget_error_handler();

} // namespace check
