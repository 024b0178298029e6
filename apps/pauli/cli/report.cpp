#include "cli/report.hpp"

#include "common/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace pauli {

std::optional<published_result> report::published(std::size_t run) const {
  return find_published(asked.setup, asked.observable_of(run).terms, asked.rules_of(run));
}

std::vector<std::size_t> report::finished_runs() const {
  std::vector<std::size_t> runs;
  for (std::size_t measured = 0; measured < asked.observables.size(); ++measured)
    for (std::size_t rung_index = 0; rung_index < asked.rungs(); ++rung_index)
      if (std::size_t run = asked.run_of(rung_index, measured); is_finished(run))
        runs.push_back(run);
  return runs;
}

std::optional<std::string> report::warning(std::size_t run) const {
  const outcome& found = result(run);
  double weight = asked.observable_of(run).weight;
  if (found.terms == 0 && found.dropped.magnitudes > 0)
    return "every term was dropped, so the expectation of 0 means nothing; truncate less";
  if (weight > 0 && found.dropped.squares > weight / 2)
    return fmt::format("{:.1f}% of the observable's weight was dropped, so the expectation may be "
                       "far off; compare smaller cutoffs",
                       std::floor(1000 * std::min(1.0, found.dropped.squares / weight)) / 10);
  return std::nullopt;
}

std::vector<std::string> report::warnings() const {
  constexpr std::size_t most_lines = 5;
  std::vector<std::string> lines;
  for (std::size_t run : finished_runs()) {
    std::size_t finer = run + asked.observables.size();
    if (finer < asked.runs() && is_finished(finer))
      continue;
    if (std::optional<std::string> text = warning(run))
      lines.push_back(asked.runs() > 1 ? asked.short_name_of(run) + ": " + *text : *text);
  }
  if (auto more = std::ssize(lines) - std::int64_t{most_lines}; more > 1) {
    lines.resize(most_lines);
    lines.push_back("most of the weight of " + app::counted(more, "more observable") +
                    " was dropped too");
  }
  return lines;
}

} // namespace pauli
