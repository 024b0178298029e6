#pragma once

#include "device/back_end.hpp"

namespace fixtures {

/// Runs the GPU's passes on the calling thread. Null in a build without Thrust.
const pauli::back_end* host_back_end();

} // namespace fixtures
