#pragma once

#include "circuit/circuit.hpp"
#include "circuit/pauli.hpp"

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace pauli {

inline constexpr std::size_t max_probes = 8;

/// A general Pauli channel takes two probes for each qubit.
inline constexpr std::size_t max_channel_qubits = max_probes / 2;

/// Multiplies each string by a factor that depends on which of the probes it anticommutes with.
struct pauli_channel {
  /// At most `max_probes` products.
  std::vector<std::vector<factor>> probes;
  /// Bit k of the index stands for probe k. The first is 1.
  std::vector<double> factors;
};

/// The channel on `qubits` that changes nothing. Its factors are by string, with the `axis` of
/// qubit k in bits 2k and 2k + 1.
pauli_channel identity_channel(std::span<const qubit_index> qubits);

/// Takes |1> to |0> with this probability.
struct amplitude_damping {
  qubit_index qubit = 0;
  double probability = 0;
};

using channel = std::variant<pauli_channel, amplitude_damping>;

/// What the qubit numbers in a rule's channels stand for.
enum class channel_place : std::uint8_t {
  /// Qubit 0 is each of the gate's qubits in turn.
  each_qubit,
  /// Qubit k is the gate's operand k.
  operands,
  circuit,
};

/// In place of a gate's name: after the whole step, as if that were a gate on all qubits.
inline constexpr std::string_view whole_step = "step";

/// Noise that follows some gates. A condition that is empty, or zero, holds for every gate.
struct noise_rule {
  std::string gate;
  std::vector<qubit_index> operands = {};
  std::size_t operand_count = 0;
  channel_place place = channel_place::each_qubit;
  /// With `each_qubit`: the only qubits on which it acts.
  std::vector<qubit_index> qubits = {};
  std::vector<channel> channels = {};
};

class noise_model {
public:
  /// Rules act in the order in which they were added.
  void add(noise_rule rule);

  /// The channels that follow a gate, on the circuit's qubits and in the order they act.
  std::vector<channel> after(const gate& applied) const;

  std::vector<channel> after_step(int qubits) const;

  bool empty() const { return rules_.empty(); }

private:
  std::vector<std::size_t> rules_for(std::string_view name,
                                     std::span<const qubit_index> qubits) const;
  std::vector<channel> place(std::vector<std::size_t> rules,
                             std::span<const qubit_index> qubits) const;

  static constexpr int any_qubit = -1;

  std::vector<noise_rule> rules_;
  /// The rules by their gate, and by a qubit without which they do not apply.
  std::map<std::string, std::multimap<int, std::size_t>, std::less<>> index_;
};

} // namespace pauli
