#pragma once

#include "circuit/circuit.hpp"
#include "circuit/noise.hpp"

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pauli {

/// Reads the values of `--noise`: each a channel such as `depolarizing=0.01`, or `@FILE`.
/// Throws `input_error`, also for a file none of whose rules applies to `step`.
noise_model read_noise(std::span<const std::string> arguments, const circuit& step);

/// Reads the JSON text of a noise file. Errors name `source`.
std::vector<noise_rule> read_noise_file(std::string_view text, std::string_view source,
                                        const circuit& step);

} // namespace pauli
