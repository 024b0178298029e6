#pragma once

#include <cstdint>
#include <string_view>

namespace pauli {

/// Reads the value of `option` as a finite constant expression, such as 1e-6, 2^-12 or pi/8.
/// This and `read_count` throw `input_error`.
double read_real(std::string_view text, std::string_view option);

/// Reads a whole number from `lowest` to `highest`, which may be written as 1e6 or 2^20.
std::int64_t read_count(std::string_view text, std::string_view option, std::int64_t lowest,
                        std::int64_t highest);

} // namespace pauli
