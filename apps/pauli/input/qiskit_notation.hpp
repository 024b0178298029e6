#pragma once

#include "input/lexer.hpp"
#include "input/term_collector.hpp"

namespace pauli {

/// Reads a `SparsePauliOp`, a `SparseObservable` or a `Pauli` as Qiskit prints it, or the result of
/// `to_list` or `to_sparse_list`, if one of them is next.
bool accept_qiskit_observable(lexer& input, term_collector& terms);

} // namespace pauli
