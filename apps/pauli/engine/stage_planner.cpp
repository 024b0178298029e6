#include "engine/stage_planner.hpp"

#include "circuit/standard_gates.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>

namespace pauli {

namespace {

static_assert(max_gate_rotations <= max_stage_steps, "a stage must be able to hold any one gate");

/// The angle in units of pi/2, from 0 to 3, if it is a whole number of them but for rounding.
std::optional<unsigned> quarter_turns_of(double angle) {
  constexpr double tolerance = 1e-14;
  double cosine = std::cos(angle);
  double sine = std::sin(angle);
  if (std::abs(sine) < tolerance)
    return cosine > 0 ? 0 : 2;
  if (std::abs(cosine) < tolerance)
    return sine > 0 ? 1 : 3;
  return std::nullopt;
}

// A string anticommutes with a generator if its X part meets the generator's Z part, or its Z part
// the generator's X part, an odd number of times.
linear_map<step_set> conflicts_with(std::span<const step> steps, std::size_t words) {
  std::vector<step_set> columns(128 * words);
  for (std::size_t index = 0; index < steps.size(); ++index)
    for_each_bit(steps[index].generator, [&](std::size_t position) {
      columns[(position + 64 * words) % columns.size()] |= step_set{1} << index;
    });
  return linear_map<step_set>{columns};
}

} // namespace

// The frame first takes in the whole circuit. Walking backwards then undoes it gate by gate, so the
// images of all the rotations never have to be stored at once.
stage_planner::stage_planner(const circuit& source, std::size_t words, frame_policy policy)
    : source_{source}, words_{words}, policy_{policy}, frame_{source.qubits, words},
      final_frame_{frame_}, gates_left_{source.gates.size()} {
  for (const gate& each : source.gates) {
    for (const rotation& turn : lower(each)) {
      std::span<const factor> factors = factors_of(turn, each);
      std::optional<unsigned> quarter_turns = quarter_turns_of(turn.angle);
      if (quarter_turns && belongs_in_frame(*quarter_turns, factors.size()))
        frame_.append(factors, *quarter_turns);
    }
  }
  final_frame_ = frame_;
  // The first gate counts even without steps, since the observable is truncated after it.
  pending_ = gates_left_ > 0 ? take_gate() : std::vector<step>{};
}

stage stage_planner::next(std::size_t max_dimension) {
  stage result;
  while (pending_ && result.steps.size() + pending_->size() <= max_stage_steps) {
    std::size_t dimension = result.reach.dimension();
    for (const step& each : *pending_)
      result.reach.add(each.generator);
    if (dimension > 0 && result.reach.dimension() > std::max(dimension, max_dimension)) {
      result.reach.shrink_to(dimension);
      break;
    }
    std::ranges::move(*pending_, std::back_inserter(result.steps));
    result.gate_ends.push_back(result.steps.size());
    take_gate_with_steps();
  }
  result.conflicts = conflicts_with(result.steps, words_);
  result.gates_done = source_.gates.size() - gates_left_ - (pending_ ? 1 : 0);
  return result;
}

std::span<const rotation> stage_planner::lower(const gate& source) {
  rotations_.clear();
  source.kind->lower(rotations_, source.parameters);
  return rotations_.rotations();
}

std::span<const factor> stage_planner::factors_of(const rotation& turn, const gate& source) {
  factors_.clear();
  for (std::size_t operand = 0; operand < turn.axes.size(); ++operand)
    if (turn.axes[operand] != axis::identity)
      factors_.push_back({source.qubits[operand], turn.axes[operand]});
  return factors_;
}

bool stage_planner::belongs_in_frame(unsigned quarter_turns, std::size_t weight) const {
  return policy_ == frame_policy::all_cliffords || weight == 1 || quarter_turns % 2 == 0;
}

std::vector<step> stage_planner::take_gate() {
  const gate& taken = source_.gates[--gates_left_];
  std::span<const rotation> turns = lower(taken);
  std::vector<step> steps;
  for (std::size_t index = turns.size(); index-- > 0;) {
    double angle = turns[index].angle;
    std::span<const factor> factors = factors_of(turns[index], taken);
    std::optional<unsigned> quarter_turns = quarter_turns_of(angle);
    if (quarter_turns && belongs_in_frame(*quarter_turns, factors.size())) {
      frame_.append(factors, (4 - *quarter_turns) % 4);
      continue;
    }
    pauli_operator image = frame_.image(factors);
    double sine = image.sign() * std::sin(angle);
    steps.push_back({std::move(image.bits), quarter_turns ? 0 : std::cos(angle), sine});
  }
  return steps;
}

void stage_planner::take_gate_with_steps() {
  pending_.reset();
  while (gates_left_ > 0 && !pending_)
    if (std::vector<step> steps = take_gate(); !steps.empty())
      pending_ = std::move(steps);
}

} // namespace pauli
