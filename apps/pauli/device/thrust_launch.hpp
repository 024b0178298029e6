#pragma once

#include "device/back_end.hpp"

#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>

#include <algorithm>
#include <cstdint>
#include <type_traits>
#include <variant>

namespace pauli {

template <class Pass>
struct pass_of_workers {
  Pass pass;
  std::uint32_t workers;

  PAULI_PORTABLE void operator()(std::uint32_t index) const {
    if (index < workers)
      pass(worker{index, workers});
  }
};

/// Runs `pass` on the Thrust system that `policy` names, which needs no temporary memory for it.
/// Without workers it does nothing, but on a GPU it still loads the kernel.
template <class Policy>
void launch_with(const Policy& policy, const any_pass& pass, std::uint32_t workers) {
  std::visit(
      [&](const auto& chosen) {
        pass_of_workers<std::decay_t<decltype(chosen)>> work{chosen, workers};
        thrust::for_each_n(policy, thrust::counting_iterator<std::uint32_t>{0},
                           std::max(workers, 1U), work);
      },
      pass);
}

} // namespace pauli
