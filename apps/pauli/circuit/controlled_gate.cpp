#include "circuit/controlled_gate.hpp"

#include "circuit/standard_gates.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

namespace pauli {

namespace {

/// Fills gates with rotations, and starts another whenever one is full.
class gate_packer {
public:
  gate_packer(std::vector<gate>& out, std::string_view name) : out_{out}, name_{name} {}

  /// Makes these the operands of the first gate.
  void start_on(std::vector<qubit_index> qubits) { qubits_ = std::move(qubits); }

  /// All but the last `max_gate_qubits` factors must be Z.
  void add(std::span<const factor> factors, double angle) {
    std::size_t excess = factors.size() - std::min<std::size_t>(factors.size(), max_gate_qubits);
    fold(factors.first(excess), factors.back());
    add_narrow(factors.subspan(excess), angle);
    fold(factors.first(excess), factors.back());
  }

  void finish() {
    if (qubits_.empty())
      return;
    gate& added = out_.emplace_back();
    std::ranges::copy(qubits_, added.qubits.begin());
    added.derived = std::make_shared<derived_gate>(
        derived_gate{std::string{name_}, qubits_.size(), std::exchange(rotations_, {})});
    qubits_.clear();
  }

private:
  // A controlled matrix that anticommutes with the factor P turns P into Z P, and back.
  void fold(std::span<const factor> z_factors, factor onto) {
    for (const factor& each : z_factors) {
      finish();
      out_.push_back(
          {find_standard_gate(onto.matrix == axis::x ? "cz" : "cx"), {}, {each.qubit, onto.qubit}});
    }
  }

  void add_narrow(std::span<const factor> factors, double angle) {
    auto is_new = [&](const factor& each) { return std::ranges::count(qubits_, each.qubit) == 0; };
    if (rotations_.size() == max_gate_rotations ||
        std::ssize(qubits_) + std::ranges::count_if(factors, is_new) > max_gate_qubits)
      finish();
    rotation& added = rotations_.emplace_back(rotation{{}, angle});
    for (const factor& each : factors) {
      if (is_new(each))
        qubits_.push_back(each.qubit);
      added.axes[std::ranges::find(qubits_, each.qubit) - qubits_.begin()] = each.matrix;
    }
  }

  std::vector<gate>& out_;
  std::string_view name_;
  std::vector<qubit_index> qubits_;
  std::vector<rotation> rotations_;
};

} // namespace

// Each control is a projector (I - Z) / 2 or (I + Z) / 2, so a rotation splits into one for each
// subset of the controls. The global phase does too, as a rotation about the identity.
double append_controlled(std::vector<gate>& out, std::string_view name, const rotation_list& turns,
                         std::span<const control> controls, std::span<const qubit_index> targets) {
  gate_packer packer{out, name};
  if (controls.size() + targets.size() <= max_gate_qubits) {
    std::vector<qubit_index> operands;
    for (const control& each : controls)
      operands.push_back(each.qubit);
    operands.insert(operands.end(), targets.begin(), targets.end());
    packer.start_on(std::move(operands));
  }
  double lacking_phase = 0;
  std::vector<factor> factors;
  auto split = [&](const rotation& turn) {
    for (std::size_t subset = 0; subset >> controls.size() == 0 && turn.angle != 0; ++subset) {
      double angle = std::ldexp(turn.angle, -static_cast<int>(controls.size()));
      factors.clear();
      for (std::size_t index = 0; index < controls.size(); ++index) {
        if ((subset >> index & 1) == 0)
          continue;
        factors.push_back({controls[index].qubit, axis::z});
        angle = controls[index].is_on_one ? -angle : angle;
      }
      for (std::size_t operand = 0; operand < targets.size(); ++operand)
        if (turn.axes[operand] != axis::identity)
          factors.push_back({targets[operand], turn.axes[operand]});
      if (factors.empty())
        lacking_phase -= angle / 2;
      else
        packer.add(factors, angle);
    }
  };
  std::ranges::for_each(turns.rotations(), split);
  split({{}, -2 * std::remainder(turns.global_phase(), 2 * std::numbers::pi)});
  packer.finish();
  return lacking_phase;
}

} // namespace pauli
