#pragma once

#include "actors/operators.hpp"

namespace actors::detail {

enum class instruction_set : std::uint8_t { baseline, avx2 };

/// The widest set that this processor has.
instruction_set best_instruction_set();

/// The loops of one built-in operator on one type. Their `state` points at the number of ranks, as
/// an `int`. They give the same bits with every instruction set.
struct kernel_set {
  /// Combines a running total with one more input.
  combine_function add = nullptr;
  /// Combines two inputs.
  combine_function pair = nullptr;
  /// Makes a running total of the input `a`; null where a copy will do.
  combine_function start = nullptr;
  /// Makes the result of the running total `a`; null where they are the same.
  combine_function finish = nullptr;
  /// Writes the operator's identity.
  combine_function identity = nullptr;
};

/// `op` must fit `type`.
const kernel_set& kernels_for(reduce_op op, const element_type& type, instruction_set set);

} // namespace actors::detail
