#pragma once

#include <cstddef>
#include <cstdint>

/// What the readers refuse to go beyond. docs/pauli-inputs.md lists the same figures.
namespace pauli::limits {

inline constexpr std::size_t file_bytes = std::size_t{128} << 20;

/// Standard gates in a circuit, once definitions and whole registers are expanded.
inline constexpr std::int64_t gates = 4'000'000;

/// Calls, operands and arithmetic operations met in expanding a circuit.
inline constexpr std::int64_t expansion_work = 200'000'000;

/// Tokens in all gate definitions and declarations together, and in any other one statement.
inline constexpr std::int64_t stored_tokens = 20'000'000;
inline constexpr std::int64_t statement_tokens = 100'000;

/// Gates, registers and constants declared.
inline constexpr std::size_t names = 500'000;

/// Depth of parentheses in an expression, and of gates defined in terms of other gates.
inline constexpr int nesting = 100;

/// Controls on one gate, each of which doubles its rotations.
inline constexpr std::size_t controls = 16;

/// Parameters and exponents in OpenQASM 3, where sums and products of them must not overflow.
inline constexpr double angle = 1e15;

/// An observable may be an evolved operator that an earlier run has saved.
inline constexpr std::size_t observable_bytes = std::size_t{4} << 30;
inline constexpr std::size_t observable_terms = 50'000'000;

/// Terms that come from projectors, each of which doubles those of its product.
inline constexpr std::size_t projector_terms = std::size_t{1} << 22;

/// Sums of squares of coefficients up to this size cannot overflow.
inline constexpr double coefficient = 1e100;

} // namespace pauli::limits
