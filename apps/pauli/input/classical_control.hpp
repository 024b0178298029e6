#pragma once

#include "input/lexer.hpp"

namespace pauli {

/// Fails if `word` starts a statement of OpenQASM 3 that needs more than a fixed list of gates.
void refuse_if_classical(const lexer& input, const token& word);

} // namespace pauli
