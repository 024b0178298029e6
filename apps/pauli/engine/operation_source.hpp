#pragma once

#include "circuit/experiment.hpp"
#include "circuit/rotation_list.hpp"
#include "engine/clifford_frame.hpp"
#include "engine/operation.hpp"

#include <bitset>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <vector>

namespace pauli {

/// Which Clifford rotations go into the frame instead of becoming steps.
enum class frame_policy : std::uint8_t {
  all_cliffords,
  /// Only those that change no string's weight, so that a weight can be read off a stored term.
  keep_weights,
};

/// Walks an experiment backwards and turns it into operations, the last of which is a readout.
///
/// Pauli noise commutes with steps on other qubits. So the channels of a layer, which is a run of
/// gates in which no channel follows a step on its qubits, become one damping at the layer's head.
///
/// The operations depend on nothing but the experiment and the policy. A checkpoint counts them,
/// so a change to where they begin and end needs a new version of its format.
class operation_source {
public:
  /// Keeps a reference to `setup`. Each part of a string has `words` words.
  operation_source(const experiment& setup, std::size_t words, frame_policy policy);

  /// The form in which a product of the observable meets the first operation.
  pauli_operator initial_image(std::span<const factor> factors) const {
    return final_frame_.image(factors);
  }

  /// The next operation, or null at the end.
  operation* peek();

  void pop() { ready_.pop_front(); }

private:
  /// One of a gate's rotations, on the circuit's qubits.
  struct turn {
    std::vector<factor> factors;
    double angle = 0;
    std::optional<unsigned> quarter_turns;
    bool is_in_frame = false;
  };

  std::vector<turn> turns_of(const gate& applied);
  void take_gate(const gate& applied);
  void take_noise(std::span<const channel> channels);
  void take(const pauli_channel& noise);
  void take(const amplitude_damping& noise);
  void add_to_layer(operation added);
  void close_layer();
  void take_readout();

  const experiment& setup_;
  std::size_t words_;
  frame_policy policy_;
  clifford_frame frame_;
  clifford_frame final_frame_;
  rotation_list rotations_;
  std::int64_t repeats_left_;
  std::size_t gates_left_ = 0;
  bool has_gate_ = false;
  std::int64_t idle_gates_ = 0;

  /// The layer's channels by their first qubit, so that a string's bits lie in few of the blocks.
  std::multimap<qubit_index, framed_channel> channels_;
  std::size_t probes_ = 0;
  std::vector<operation> layer_;
  /// The qubits on which no further channel can move to the layer's head.
  std::bitset<max_qubits> blocked_;
  std::deque<operation> ready_;
};

} // namespace pauli
