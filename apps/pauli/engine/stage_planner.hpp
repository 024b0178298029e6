#pragma once

#include "circuit/circuit.hpp"
#include "circuit/rotation_list.hpp"
#include "engine/clifford_frame.hpp"
#include "engine/stage.hpp"

#include <cstdint>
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

/// Walks a circuit backwards and cuts it into stages.
class stage_planner {
public:
  /// Keeps a reference to `source`. Each part of a string has `words` words.
  stage_planner(const circuit& source, std::size_t words, frame_policy policy);

  /// The form in which a product of the observable enters the first stage.
  pauli_operator initial_image(std::span<const factor> factors) const {
    return final_frame_.image(factors);
  }

  /// The next stage, whose reach has at most `max_dimension` dimensions unless it is one gate.
  /// It has no gates once the circuit is used up.
  stage next(std::size_t max_dimension);

private:
  std::span<const rotation> lower(const gate& source);
  std::span<const factor> factors_of(const rotation& turn, const gate& source);
  bool belongs_in_frame(unsigned quarter_turns, std::size_t weight) const;
  std::vector<step> take_gate();
  void take_gate_with_steps();

  const circuit& source_;
  std::size_t words_;
  frame_policy policy_;
  clifford_frame frame_;
  clifford_frame final_frame_;
  std::size_t gates_left_;
  /// The steps of a gate that has been taken from the circuit but is in no stage yet.
  std::optional<std::vector<step>> pending_;
  rotation_list rotations_;
  std::vector<factor> factors_;
};

} // namespace pauli
