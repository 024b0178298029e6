#include "circuit/experiment.hpp"

#include "circuit/standard_gates.hpp"

// The analyzer takes the header's own check for a null pointer to mean that there is one.
#ifndef __clang_analyzer__
#define XXH_INLINE_ALL
#endif
#include <xxhash.h>

namespace pauli {

namespace {

/// Hashes a sequence of numbers, each as a double.
class digest {
public:
  template <class... Numbers>
  void add(Numbers... numbers) {
    std::array values{static_cast<double>(numbers)...};
    value_ = XXH64(values.data(), sizeof values, value_);
  }

  void add_channels(std::span<const channel> channels) {
    add(channels.size());
    for (const channel& each : channels) {
      if (const auto* decay = std::get_if<amplitude_damping>(&each)) {
        add(decay->qubit, decay->probability);
        continue;
      }
      const auto& table = std::get<pauli_channel>(each);
      for (std::size_t probe = 0; probe < table.probes.size(); ++probe)
        for (const factor& part : table.probes[probe])
          add(probe, part.qubit, part.matrix);
      for (double value : table.factors)
        add(value);
    }
  }

  std::uint64_t value() const { return value_; }

private:
  std::uint64_t value_ = 0;
};

} // namespace

std::uint64_t digest_of(const experiment& setup) {
  digest sum;
  sum.add(setup.step.qubits, setup.step.gates.size(), setup.repeats, setup.has_series);
  rotation_list turns;
  for (const gate& each : setup.step.gates) {
    turns.clear();
    lower(each, turns);
    std::span<const qubit_index> qubits = qubits_of(each);
    for (const rotation& turn : turns.rotations()) {
      sum.add(turn.angle);
      for (std::size_t operand = 0; operand < qubits.size(); ++operand)
        if (turn.axes[operand] != axis::identity)
          sum.add(qubits[operand], turn.axes[operand]);
    }
    sum.add_channels(setup.noise.after(each));
  }
  sum.add_channels(setup.noise.after_step(setup.step.qubits));
  for (std::size_t qubit = 0; qubit < setup.start.size(); ++qubit)
    if (const bloch_vector& each = setup.start[qubit]; each != bloch_vector{})
      sum.add(qubit, each.x, each.y, each.z);
  return sum.value();
}

} // namespace pauli
