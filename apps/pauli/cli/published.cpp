#include "cli/published.hpp"

#include "circuit/kicked_ising.hpp"
#include "circuit/standard_gates.hpp"

#include <algorithm>
#include <array>
#include <numbers>
#include <utility>

namespace pauli {

namespace {

struct truncated_run {
  double cutoff;
  published_result result;
};

constexpr std::string_view paulistrings = "paulistrings-rs";

/// Z62 after 20 steps. These depend on the cutoff: they check the algorithm, not the physics.
constexpr auto truncated_runs = std::to_array<truncated_run>({
    {0x1p-8, {paulistrings, 0.520968403928, 363, 1'838}},
    {0x1p-10, {paulistrings, 0.395887579771, 8'046, 17'659}},
    {0x1p-12, {paulistrings, 0.246415020524, 138'220, 204'728}},
    {0x1p-14, {paulistrings, 0.253480590101, 2'441'936, 3'108'582}},
    {0x1p-16, {paulistrings, 0.397165406356, 38'791'218, 45'418'769}},
});

/// The magnetisation after 5 steps at pi/8, without truncation.
constexpr published_result exact_magnetisation{
    "exact; Begušić, Gray and Chan, arXiv:2308.05077", 0.9048427, {}, {}};

observable magnetisation() {
  observable mean;
  for (qubit_index qubit = 0; qubit < kicked_ising_qubits; ++qubit)
    mean.push_back({1.0 / kicked_ising_qubits, {{qubit, axis::z}}});
  return mean;
}

/// Z77 Z78 after 21 steps, at cutoff 1e-6.
constexpr published_result tilted_ising_result{
    "cuPauliProp, in Algorithmiq/monoprop's benchmark", 0.982679635107, 5'519'036, {}};

/// One step of the tilted Ising model on a square lattice of 12 by 12.
circuit tilted_ising_step() {
  constexpr int side = 12;
  constexpr double time_step = 0.05;
  constexpr double coupling = 1.5;
  circuit step{side * side, {}};
  auto couple = [&](qubit_index first, int distance) {
    step.gates.push_back({find_standard_gate("rzz"),
                          {coupling * time_step},
                          {first, static_cast<qubit_index>(first + distance)}});
  };
  for (qubit_index qubit = 0; qubit < side * side; ++qubit) {
    if (qubit % side + 1 < side)
      couple(qubit, 1);
    if (qubit / side + 1 < side)
      couple(qubit, side);
  }
  for (std::string_view name : {"rz", "rx"})
    for (qubit_index qubit = 0; qubit < side * side; ++qubit)
      step.gates.push_back({find_standard_gate(name), {time_step}, {qubit}});
  return step;
}

/// Whether all the gates of `setup` are those of `step`, `times` over.
bool is_repetition(const experiment& setup, const circuit& step, std::size_t times) {
  const std::vector<gate>& own = setup.step.gates;
  if (setup.step.qubits != step.qubits ||
      std::cmp_not_equal(setup.gates(), step.gates.size() * times))
    return false;
  for (std::size_t index = 0; index < step.gates.size() * times; ++index)
    if (own[index % own.size()] != step.gates[index % step.gates.size()])
      return false;
  return true;
}

} // namespace

std::optional<published_result> find_published(const experiment& setup, const observable& measured,
                                               const truncation& rules) {
  if (!setup.noise.empty() ||
      std::ranges::count(setup.start, bloch_vector{}) != std::ssize(setup.start))
    return std::nullopt;
  if (measured == magnetisation() && is_repetition(setup, kicked_ising(1, std::numbers::pi / 8), 5))
    return exact_magnetisation;
  if (rules.max_weight || rules.max_terms)
    return std::nullopt;
  if (measured == observable{{1, {{77, axis::z}, {78, axis::z}}}} && rules.cutoff == 1e-6 &&
      is_repetition(setup, tilted_ising_step(), 21))
    return tilted_ising_result;
  if (measured == observable{{1, {{62, axis::z}}}} && is_repetition(setup, kicked_ising(1), 20))
    for (const truncated_run& run : truncated_runs)
      if (run.cutoff == rules.cutoff)
        return run.result;
  return std::nullopt;
}

} // namespace pauli
