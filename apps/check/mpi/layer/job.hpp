#pragma once

namespace check {

/// MPI is about to abort the job. Unless a verdict comes first, the checks end without one.
void abandon_checks();

} // namespace check
