#pragma once

#include "circuit/experiment.hpp"
#include "circuit/pauli.hpp"
#include "cli/settings.hpp"

#include <cstddef>
#include <string>
#include <vector>

namespace pauli {

struct named_observable {
  /// As the command line gave it, on one line.
  std::string name;
  observable terms;
  /// The sum of the squares of its coefficients, but for the identity's.
  double weight = 0;
};

/// What a job computes: a run for each observable and cutoff. The runs are numbered from 0, with
/// those of the largest cutoff first.
struct problem {
  experiment setup;
  std::vector<named_observable> observables;
  truncation rules;
  /// Empty if there is only the cutoff in `rules`.
  std::vector<rung> ladder;

  std::size_t rungs() const { return ladder.empty() ? 1 : ladder.size(); }
  std::size_t runs() const { return rungs() * observables.size(); }

  std::size_t run_of(std::size_t rung_index, std::size_t observable_index) const {
    return rung_index * observables.size() + observable_index;
  }
  std::size_t rung_index(std::size_t run) const { return run / observables.size(); }
  std::size_t observable_index(std::size_t run) const { return run % observables.size(); }

  const named_observable& observable_of(std::size_t run) const {
    return observables[observable_index(run)];
  }
  truncation rules_of(std::size_t run) const;

  /// Such as `Z62 at 2^-10`: the observable, and the cutoff if there is a ladder.
  std::string name_of(std::size_t run) const;

  /// The same in printable ASCII, with a long observable cut short.
  std::string short_name_of(std::size_t run) const;
};

/// An observable's name in printable ASCII, and at most 24 characters.
std::string short_name(const named_observable& measured);

/// Reads the inputs that `chosen` names. Throws `input_error`.
problem read_problem(const settings& chosen);

} // namespace pauli
