#include "engine/operation_source.hpp"

#include "circuit/standard_gates.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <utility>

namespace pauli {

namespace {

/// These bound the memory that a layer takes.
constexpr std::size_t most_layer_operations = 4096;
constexpr std::size_t most_layer_probes = 4096;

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

} // namespace

// The frame first takes in the whole circuit. Walking backwards then undoes it gate by gate, so the
// images of all the rotations never have to be stored at once.
operation_source::operation_source(const experiment& setup, std::size_t words, frame_policy policy)
    : setup_{setup}, words_{words}, policy_{policy}, frame_{setup.step.qubits, words},
      final_frame_{frame_}, repeats_left_{setup.repeats} {
  for (int repeat = 0; repeat < setup.repeats; ++repeat)
    for (const gate& each : setup.step.gates)
      for (const turn& part : turns_of(each))
        if (part.is_in_frame)
          frame_.append(part.factors, part.quarter_turns.value_or(0));
  final_frame_ = frame_;
  // Even without a gate the observable is truncated.
  if (setup.gates() == 0)
    ready_.emplace_back();
  if (setup.repeats == 0)
    take_readout();
}

operation* operation_source::peek() {
  while (ready_.empty() && repeats_left_ > 0) {
    if (gates_left_ == 0) {
      gates_left_ = setup_.step.gates.size();
      take_noise(setup_.noise.after_step(setup_.step.qubits));
    }
    if (gates_left_ > 0)
      take_gate(setup_.step.gates[--gates_left_]);
    if (gates_left_ == 0) {
      close_layer();
      if (--repeats_left_ == 0 || setup_.has_series)
        take_readout();
    }
  }
  return ready_.empty() ? nullptr : &ready_.front();
}

std::vector<operation_source::turn> operation_source::turns_of(const gate& applied) {
  rotations_.clear();
  lower(applied, rotations_);
  std::span<const qubit_index> qubits = qubits_of(applied);
  std::vector<turn> turns;
  for (const rotation& each : rotations_.rotations()) {
    turn part{{}, each.angle, quarter_turns_of(each.angle)};
    for (std::size_t operand = 0; operand < qubits.size(); ++operand)
      if (each.axes[operand] != axis::identity)
        part.factors.push_back({qubits[operand], each.axes[operand]});
    part.is_in_frame =
        part.quarter_turns && (policy_ == frame_policy::all_cliffords || part.factors.size() == 1 ||
                               *part.quarter_turns % 2 == 0);
    turns.push_back(std::move(part));
  }
  return turns;
}

void operation_source::take_gate(const gate& applied) {
  take_noise(setup_.noise.after(applied));
  std::vector<turn> turns = turns_of(applied);
  std::vector<step> steps;
  for (; !turns.empty(); turns.pop_back()) {
    const turn& part = turns.back();
    if (part.is_in_frame) {
      frame_.append(part.factors, (4 - part.quarter_turns.value_or(0)) % 4);
      continue;
    }
    pauli_operator image = frame_.image(part.factors);
    step::rotation action{part.quarter_turns ? 0 : std::cos(part.angle),
                          image.sign() * std::sin(part.angle)};
    steps.push_back({std::move(image.bits), action});
  }

  std::span<const qubit_index> qubits = qubits_of(applied);
  if (!steps.empty() || std::ranges::any_of(qubits, [&](auto qubit) { return blocked_[qubit]; }))
    for (qubit_index qubit : qubits)
      blocked_.set(qubit);
  // The first gate counts even without steps, since the observable is truncated after it.
  if (!std::exchange(has_gate_, true) || !steps.empty())
    add_to_layer({.steps = std::move(steps), .is_gate = true});
  else
    ++idle_gates_;
}

void operation_source::take_noise(std::span<const channel> channels) {
  for (std::size_t index = channels.size(); index-- > 0;)
    std::visit([this](const auto& each) { take(each); }, channels[index]);
}

void operation_source::take(const pauli_channel& noise) {
  if (std::ranges::all_of(noise.factors, [](double value) { return value == 1; }))
    return;
  framed_channel framed{{}, noise.factors};
  bool is_blocked = false;
  for (const std::vector<factor>& probe : noise.probes) {
    framed.probes.push_back(frame_.image(probe).bits);
    for (const factor& part : probe)
      is_blocked = is_blocked || blocked_[part.qubit];
  }
  if (is_blocked || probes_ >= most_layer_probes)
    close_layer();
  probes_ += framed.probes.size();
  channels_.emplace(noise.probes.front().front().qubit, std::move(framed));
}

void operation_source::take(const amplitude_damping& noise) {
  if (noise.probability == 0)
    return;
  pauli_operator z = frame_.image(std::array{factor{noise.qubit, axis::z}});
  pauli_operator x = frame_.image(std::array{factor{noise.qubit, axis::x}});
  step::relaxation action{std::move(x.bits), noise.probability, z.sign()};
  blocked_.set(noise.qubit);
  add_to_layer({.steps = {{std::move(z.bits), std::move(action)}}});
}

void operation_source::add_to_layer(operation added) {
  added.idle_gates = std::exchange(idle_gates_, 0);
  layer_.push_back(std::move(added));
  if (layer_.size() >= most_layer_operations)
    close_layer();
}

void operation_source::close_layer() {
  if (!channels_.empty()) {
    std::vector<framed_channel> sorted;
    sorted.reserve(channels_.size());
    for (auto& [qubit, each] : channels_)
      sorted.push_back(std::move(each));
    ready_.push_back({.pass = damping{sorted, 2 * words_}});
    if (layer_.empty())
      ready_.back().idle_gates = std::exchange(idle_gates_, 0);
  }
  std::ranges::move(layer_, std::back_inserter(ready_));
  channels_.clear();
  probes_ = 0;
  layer_.clear();
  blocked_.reset();
}

void operation_source::take_readout() {
  ready_.push_back({.pass = readout{frame_, setup_.step.qubits, setup_.start},
                    .idle_gates = std::exchange(idle_gates_, 0)});
}

} // namespace pauli
