#pragma once

#include "circuit/circuit.hpp"
#include "circuit/pauli.hpp"
#include "input/lexer.hpp"
#include "input/limits.hpp"
#include "input/observable_reader.hpp"

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace pauli {

/// Builds an observable on the qubits of a circuit, a factor at a time, whatever the notation.
/// Errors go through `input`.
class term_collector {
public:
  term_collector(const lexer& input, const circuit& target,
                 std::size_t term_limit = limits::observable_terms);

  const circuit& target() const { return target_; }

  /// Multiplies the current term by I, X, Y or Z, or by the projector on one of 0 1 + - r l.
  void add_factor(const token& place, char letter, std::uint64_t qubit);

  /// Multiplies it by a string with one such letter for each qubit.
  void add_string(const token& place, std::string_view letters, string_order order);

  /// Fails unless `what`, which is written for `width` qubits, fits the circuit.
  void check_width(const token& place, std::string_view what, std::size_t width) const;

  /// Fails if a sum of this many `terms` is beyond the limit.
  void check_room(std::size_t terms) const;

  /// Adds the current term to the sum, and starts another.
  void end_term(double coefficient);

  /// The terms in order, with equal products added up.
  observable sum() &&;

private:
  /// (I + sign P) / 2
  struct projector {
    factor matrix;
    double sign = 1;
  };

  void store(double coefficient);

  const lexer& input_;
  const circuit& target_;
  std::size_t term_limit_;
  std::size_t projector_terms_ = 0;
  observable terms_;
  std::bitset<max_qubits> used_;
  std::vector<factor> factors_;
  std::vector<projector> projectors_;
};

} // namespace pauli
