#include "circuit/kicked_ising.hpp"

#include "circuit/standard_gates.hpp"

#include <algorithm>
#include <bitset>
#include <utility>

namespace pauli {

namespace {

using edge = std::pair<qubit_index, qubit_index>;

// Seven rows of 15 qubits, less the top right and bottom left corners. Four bridge qubits join each
// row to the next, at every fourth column, starting in turn from columns 0 and 2. Qubits are
// numbered in reading order.
std::vector<edge> heavy_hex_edges() {
  constexpr int rows = 7;
  constexpr int columns = 15;
  constexpr int bridges = 4;
  auto first_column = [](int row) { return row == rows - 1 ? 1 : 0; };
  auto last_column = [](int row) { return row == 0 ? columns - 2 : columns - 1; };
  auto at = [&](int row, int column) {
    return row * (columns + bridges) - (row > 0 ? 1 : 0) + column - first_column(row);
  };

  std::vector<edge> edges;
  for (int row = 0; row < rows; ++row) {
    for (int column = first_column(row); column < last_column(row); ++column)
      edges.emplace_back(at(row, column), at(row, column + 1));
    for (int index = 0; index < bridges && row + 1 < rows; ++index) {
      int bridge = at(row, last_column(row)) + 1 + index;
      int column = 4 * index + 2 * (row % 2);
      edges.emplace_back(at(row, column), bridge);
      edges.emplace_back(bridge, at(row + 1, column));
    }
  }
  std::ranges::sort(edges);
  return edges;
}

// Each layer takes, in ascending order, every remaining edge whose qubits it has not yet used.
std::vector<edge> in_layers(std::vector<edge> remaining) {
  std::vector<edge> ordered;
  while (!remaining.empty()) {
    std::bitset<kicked_ising_qubits> used;
    for (auto [first, second] : std::exchange(remaining, {})) {
      if (used[first] || used[second]) {
        remaining.emplace_back(first, second);
      } else {
        ordered.emplace_back(first, second);
        used.set(first).set(second);
      }
    }
  }
  return ordered;
}

} // namespace

circuit kicked_ising(int steps, double kick_angle) {
  const gate_kind* rx = find_standard_gate("rx");
  const gate_kind* rzz = find_standard_gate("rzz");
  std::vector<edge> edges = in_layers(heavy_hex_edges());
  circuit result{kicked_ising_qubits, {}};
  for (int step = 0; step < steps; ++step) {
    for (qubit_index qubit = 0; qubit < kicked_ising_qubits; ++qubit)
      result.gates.push_back({rx, {kick_angle}, {qubit}});
    for (auto [first, second] : edges)
      result.gates.push_back({rzz, {-std::numbers::pi / 2}, {first, second}});
  }
  return result;
}

} // namespace pauli
