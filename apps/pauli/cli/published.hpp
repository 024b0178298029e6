#pragma once

#include "circuit/experiment.hpp"
#include "circuit/pauli.hpp"
#include "engine/truncation.hpp"

#include <cstdint>
#include <optional>
#include <string_view>

namespace pauli {

/// What others have found for a problem. It is only ever shown beside the computed result.
struct published_result {
  std::string_view source;
  double expectation = 0;
  std::optional<std::int64_t> terms;
  std::optional<std::int64_t> peak_terms;
};

/// The published result, if this is one of the problems that have one, however its steps are
/// written.
std::optional<published_result> find_published(const experiment& setup, const observable& measured,
                                               const truncation& rules);

} // namespace pauli
