#pragma once

#include "input/lexer.hpp"

#include <complex>

namespace pauli {

/// Reads a number such as `-0.5`, `2j`, `0.5+0.j` or `1 - 2im`.
std::complex<double> read_complex(lexer& input);

/// Takes the start of a NumPy scalar, such as `np.int64(`, if that is next.
bool accept_numpy_type(lexer& input);

/// Fails if `value`, which ends with the token taken last, is beyond the limit.
void check_coefficient(const lexer& input, double value);

/// Whether a coefficient without a sign is next.
bool starts_coefficient(const lexer& input);

/// Reads a number as Python or NumPy prints it, such as `(0.5+0j)` or `np.float64(2.0)`.
/// Fails unless it is real, up to rounding, and within the limit.
double read_coefficient(lexer& input);

} // namespace pauli
