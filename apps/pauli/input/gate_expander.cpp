#include "input/gate_expander.hpp"

#include "input/limits.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace pauli {

gate_expander::gate_expander(const lexer& input, std::vector<gate>& out)
    : input_{input}, out_{out}, frames_(limits::nesting + 1) {}

void gate_expander::admit(const gate_call& call, std::int64_t repetitions) {
  const gate_definition& callee = *call.callee;
  if (!callee.opaque.empty())
    input_.fail(call.name, fmt::format("cannot simulate the opaque gate {}: it has no definition",
                                       shown(callee.opaque)));
  if (std::ssize(out_) + repetitions * callee.gates > limits::gates)
    input_.fail(call.name,
                fmt::format("the circuit expands to more than {} gates, the limit", limits::gates));
  charge(call.name, repetitions * work_of(call));
}

void gate_expander::charge(const token& place, std::int64_t work) {
  work_ += work;
  if (work_ > limits::expansion_work)
    input_.fail(place, fmt::format("expanding the circuit takes more than {} operations, the limit",
                                   limits::expansion_work));
}

void gate_expander::expand(const gate_call& call, std::span<const qubit_index> qubits) {
  statement_ = call.name;
  frames_.front().qubits.assign(qubits.begin(), qubits.end());
  expand_at(0, call, {});
}

// The caller has put the call's qubits in the frame at `depth`.
void gate_expander::expand_at(std::size_t depth, const gate_call& call,
                              std::span<const double> outer) {
  frame& own = frames_[depth];
  own.parameters.clear();
  for (const expression& argument : call.arguments) {
    own.parameters.push_back(argument.evaluate(outer, stack_));
    if (!std::isfinite(own.parameters.back()))
      input_.fail(statement_, fmt::format("parameter {} of {} is not a finite number",
                                          own.parameters.size(), shown(call.name.text)));
  }
  if (call.callee->standard != nullptr) {
    gate& added = out_.emplace_back();
    added.kind = call.callee->standard;
    std::ranges::copy(own.parameters, added.parameters.begin());
    std::ranges::copy(own.qubits, added.qubits.begin());
  }
  for (const body_statement& statement : call.callee->body) {
    std::vector<qubit_index>& inner = frames_[depth + 1].qubits;
    inner.clear();
    for (std::uint32_t position : statement.operands)
      inner.push_back(own.qubits[position]);
    expand_at(depth + 1, statement.call, own.parameters);
  }
}

} // namespace pauli
