#pragma once

#include "circuit/circuit.hpp"
#include "circuit/noise.hpp"

#include <span>
#include <string>

namespace pauli {

/// Reads the values of `--noise`: each a channel such as `depolarizing=0.01`, or `@FILE`.
/// Throws `input_error`, also for a rule that no gate of `step` meets.
noise_model read_noise(std::span<const std::string> arguments, const circuit& step);

} // namespace pauli
