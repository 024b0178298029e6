#include "input/gate_expander.hpp"

#include "circuit/standard_gates.hpp"
#include "input/limits.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace pauli {

namespace {

/// The product of the exponents, if all are whole numbers.
std::optional<double> whole_exponent(std::span<const double> exponents) {
  double product = 1;
  for (double exponent : exponents) {
    if (exponent != std::floor(exponent))
      return std::nullopt;
    product = std::clamp(product * exponent, -limits::angle, limits::angle);
  }
  return product;
}

gate standard_gate(const gate_kind& kind, std::span<const double> parameters) {
  gate result{&kind, {}, {}};
  std::ranges::copy(parameters, result.parameters.begin());
  return result;
}

/// What applying `turns` to the matrix of a gate on `operands` qubits counts as.
double rotation_work(std::size_t operands, const rotation_list& turns) {
  std::size_t entries = std::size_t{1} << 2 * operands;
  std::size_t work = turns.rotations().size() * (1 + entries / 16);
  return static_cast<double>(work);
}

} // namespace

gate_expander::gate_expander(const lexer& input, std::vector<gate>& out)
    : input_{input}, out_{out}, frames_(limits::nesting + 1) {}

void gate_expander::admit(const gate_call& call, std::int64_t repetitions) {
  const gate_definition& callee = *call.callee;
  if (!callee.opaque.empty())
    input_.fail(call.name, fmt::format("cannot simulate the opaque gate {}: it has no definition",
                                       shown(callee.opaque)));
  check_room(call.name, static_cast<double>(repetitions * gates_of(call)));
  charge(call.name, repetitions * work_of(call));
}

void gate_expander::check_room(const token& place, double gates) const {
  if (static_cast<double>(out_.size()) + gates > limits::gates)
    input_.fail(place,
                fmt::format("the circuit expands to more than {} gates, the limit", limits::gates));
}

void gate_expander::charge(const token& place, std::int64_t work) {
  work_ += work;
  if (work_ > limits::expansion_work)
    input_.fail(place, fmt::format("expanding the circuit takes more than {} operations, the limit",
                                   limits::expansion_work));
}

void gate_expander::charge_estimate(double work) {
  charge(statement_, static_cast<std::int64_t>(std::min(work, limits::expansion_work + 1.0)));
}

void gate_expander::expand(const gate_call& call, std::span<const qubit_index> qubits) {
  statement_ = call.name;
  frames_.front().qubits.assign(qubits.begin(), qubits.end());
  expand_at(0, call, {}, false);
}

void gate_expander::expand(const token& name, const unitary& matrix,
                           std::span<const qubit_index> qubits) {
  statement_ = name;
  rotation_list turns = decomposed(matrix);
  charge_estimate(rotation_work(matrix.operands(), turns));
  append(name.text, turns, qubits);
  check_room(name, 0);
}

void gate_expander::evaluate(const gate_call& call, std::span<const double> outer, frame& own) {
  own.parameters.clear();
  for (const expression& argument : call.arguments) {
    own.parameters.push_back(argument.evaluate(outer, stack_));
    if (!std::isfinite(own.parameters.back()))
      input_.fail(statement_, fmt::format("parameter {} of {} is not a finite number",
                                          own.parameters.size(), shown(call.name.text)));
    if (input_.is_qasm3() && std::abs(own.parameters.back()) > limits::angle)
      input_.fail(statement_,
                  fmt::format("parameter {} of {} is over {:g}, the limit", own.parameters.size(),
                              shown(call.name.text), limits::angle));
  }
  own.exponents.clear();
  for (const expression& exponent : call.exponents) {
    own.exponents.push_back(exponent.evaluate(outer, stack_));
    if (!(std::abs(own.exponents.back()) <= limits::angle))
      input_.fail(statement_, fmt::format("the exponent of {} is not a number of at most {:g}",
                                          shown(call.name.text), limits::angle));
  }
}

// The caller has put the call's qubits in the frame at `depth`.
void gate_expander::expand_at(std::size_t depth, const gate_call& call,
                              std::span<const double> outer, bool is_inverted) {
  frame& own = frames_[depth];
  evaluate(call, outer, own);
  if (is_inverted)
    own.exponents.push_back(-1);
  for (std::size_t index = 0; index < call.controls.size(); ++index)
    controls_.push_back({own.qubits[index], call.controls[index]});
  own.qubits.erase(own.qubits.begin(), own.qubits.begin() + std::ssize(call.controls));
  check_control_count(input_, statement_, controls_.size());

  if (call.callee->standard != nullptr)
    expand_standard(*call.callee->standard, 0, own);
  else if (std::optional<double> phase = compare_with_namesake(depth, *call.callee))
    expand_standard(*call.callee->namesake, *phase, own);
  else
    expand_defined(depth, call);
  controls_.resize(controls_.size() - call.controls.size());
  check_room(statement_, 0);
}

void gate_expander::expand_body(std::size_t depth, const gate_definition& definition,
                                bool is_inverted) {
  const frame& own = frames_[depth];
  std::size_t size = definition.body.size();
  for (std::size_t index = 0; index < size; ++index) {
    const body_statement& statement = definition.body[is_inverted ? size - 1 - index : index];
    std::vector<qubit_index>& inner = frames_[depth + 1].qubits;
    inner.clear();
    for (std::uint32_t position : statement.operands)
      inner.push_back(own.qubits[position]);
    expand_at(depth + 1, statement.call, own.parameters, is_inverted);
  }
}

void gate_expander::expand_defined(std::size_t depth, const gate_call& call) {
  const gate_definition& callee = *call.callee;
  const frame& own = frames_[depth];
  std::optional<double> exponent = whole_exponent(own.exponents);
  if (!exponent) {
    if (callee.qubits > max_gate_qubits)
      input_.fail(statement_, fmt::format("{} has more than {} qubits, the limit for a gate whose "
                                          "exponent is not a whole number",
                                          shown(call.name.text), max_gate_qubits));
    append(call.name.text, power_of(matrix_of_body(depth, callee), own.exponents), own.qubits);
    return;
  }
  double passes = std::abs(*exponent);
  double unpaid = callee.namesake != nullptr ? passes : std::max(passes - 1, 0.0);
  check_room(statement_, passes * static_cast<double>(callee.gates));
  charge_estimate(unpaid * static_cast<double>(callee.work));
  for (auto left = static_cast<std::int64_t>(passes); left > 0; --left)
    expand_body(depth, callee, *exponent < 0);
}

void gate_expander::expand_standard(const gate_kind& kind, double phase, const frame& own) {
  gate plain = standard_gate(kind, own.parameters);
  std::optional<double> exponent = whole_exponent(own.exponents);
  // `ctrl @ x` is `cx`, and so on.
  if (!controls_.empty())
    plain.kind = phase == 0 && std::ranges::all_of(controls_, &control::is_on_one)
                     ? find_standard_gate(std::string(controls_.size(), 'c').append(kind.name))
                     : nullptr;
  if (plain.kind != nullptr && kind.qubits > 0 && exponent == 1) {
    std::ranges::copy(own.qubits,
                      std::ranges::transform(controls_, plain.qubits.begin(), &control::qubit).out);
    out_.push_back(plain);
    phase_ += phase;
    return;
  }
  rotation_list turns;
  kind.lower(turns.shift_phase(phase), plain.parameters);
  if (exponent == -1)
    turns = turns.inverse();
  else if (exponent != 1)
    turns = power_of({own.qubits.size(), turns}, own.exponents);
  append(kind.name, turns, own.qubits);
}

// The body is expanded by itself, on the qubits 0, 1, ..., and then taken back.
unitary gate_expander::matrix_of_body(std::size_t depth, const gate_definition& definition) {
  check_room(statement_, static_cast<double>(definition.gates));
  charge(statement_, definition.work);
  std::vector<qubit_index> operands(definition.qubits);
  std::iota(operands.begin(), operands.end(), 0);
  std::swap(operands, frames_[depth].qubits);
  std::vector<control> outer_controls = std::exchange(controls_, {});
  double outer_phase = std::exchange(phase_, 0);
  std::size_t first = out_.size();
  expand_body(depth, definition, false);

  rotation_list product;
  rotation_list turns;
  for (const gate& each : std::span{out_}.subspan(first)) {
    turns.clear();
    lower(each, turns);
    product.shift_phase(turns.global_phase());
    std::span<const qubit_index> qubits = qubits_of(each);
    for (const rotation& turn : turns.rotations()) {
      rotation moved{{}, turn.angle};
      for (std::size_t operand = 0; operand < qubits.size(); ++operand)
        moved.axes[qubits[operand]] = turn.axes[operand];
      product.append(moved);
    }
    charge_estimate(rotation_work(definition.qubits, turns));
  }
  product.shift_phase(std::exchange(phase_, outer_phase));
  out_.resize(first);
  controls_ = std::move(outer_controls);
  frames_[depth].qubits = std::move(operands);
  return {definition.qubits, product};
}

// Some exporters put a call's values into the body, so no comparison holds for other values.
std::optional<double> gate_expander::compare_with_namesake(std::size_t depth,
                                                           const gate_definition& definition) {
  if (definition.namesake == nullptr)
    return std::nullopt;
  const std::vector<double>& parameters = frames_[depth].parameters;
  auto last = last_comparisons_.find(&definition);
  if (last != last_comparisons_.end() && last->second.parameters == parameters)
    return last->second.phase;
  rotation_list turns;
  lower(standard_gate(*definition.namesake, parameters), turns);
  charge_estimate(rotation_work(definition.qubits, turns));
  std::optional<double> phase =
      matrix_of_body(depth, definition).phase_against({definition.qubits, turns});
  last_comparisons_[&definition] = {parameters, phase};
  return phase;
}

rotation_list gate_expander::power_of(const unitary& matrix, std::span<const double> exponents) {
  rotation_list turns = raised(matrix, exponents);
  auto dimension = static_cast<double>(matrix.dimension());
  charge_estimate(16 * std::pow(dimension, 3) + dimension * static_cast<double>(exponents.size()) +
                  rotation_work(matrix.operands(), turns));
  return turns;
}

void gate_expander::append(std::string_view name, const rotation_list& turns,
                           std::span<const qubit_index> targets) {
  // Each rotation is stored, and under many controls it needs gates around it.
  std::size_t controls = controls_.size();
  charge_estimate(static_cast<double>(((turns.rotations().size() + 1) << controls) *
                                      (8 + controls * controls)));
  // A name is stored with each gate.
  constexpr std::size_t longest_name = 64;
  phase_ += append_controlled(out_, std::string(controls, 'c').append(name.substr(0, longest_name)),
                              turns, controls_, targets);
}

} // namespace pauli
