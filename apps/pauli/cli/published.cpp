#include "cli/published.hpp"

#include "circuit/kicked_ising.hpp"

#include <array>
#include <numbers>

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

} // namespace

std::optional<published_result> find_published(const circuit& source, const observable& measured,
                                               const truncation& rules) {
  if (measured == magnetisation() && source == kicked_ising(5, std::numbers::pi / 8))
    return exact_magnetisation;
  if (measured != observable{{1, {{62, axis::z}}}} || rules.max_weight || rules.max_terms)
    return std::nullopt;
  for (const truncated_run& run : truncated_runs)
    if (run.cutoff == rules.cutoff && source == kicked_ising(20))
      return run.result;
  return std::nullopt;
}

} // namespace pauli
