#pragma once

#include <actors/announce.h>

#include <mpi.h>

namespace check {

/// A thread that waits for `request` then counts as waiting in that call.
void remember_request(MPI_Request request, actors_ticket ticket);

} // namespace check
