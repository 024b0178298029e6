#include "actors/success.hpp"

#include "actors/error.hpp"

#include <fmt/core.h>

#include <map>
#include <string_view>

namespace actors {

namespace {

/// Ascending ranks as `rank 2` or `ranks 0-1, 3`.
std::string folded_ranks(const std::vector<int>& ranks) {
  std::string text = ranks.size() == 1 ? "rank " : "ranks ";
  for (std::size_t first = 0, last = 0; first < ranks.size(); first = ++last) {
    while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1)
      ++last;
    text += fmt::format("{}{}", first == 0 ? "" : ", ", ranks[first]);
    if (last > first)
      text += fmt::format("-{}", ranks[last]);
  }
  return text;
}

/// Why `step` failed, which is never empty, or nothing.
std::string failure_of(const std::function<void()>& step) {
  try {
    step();
    return {};
  } catch (const group_error&) {
    throw;
  } catch (const std::exception& problem) {
    return *problem.what() == '\0' ? "no reason was given" : problem.what();
  }
}

} // namespace

std::string success_report::to_string() const {
  if (failures.empty())
    return "all ranks succeeded";
  std::map<std::string_view, std::vector<int>> ranks_with;
  for (const rank_failure& each : failures)
    ranks_with[each.reason].push_back(each.rank);
  std::string text;
  for (const rank_failure& each : failures)
    if (const std::vector<int>& ranks = ranks_with[each.reason]; ranks.front() == each.rank)
      text += fmt::format("{}{}: {}", text.empty() ? "" : "\n", folded_ranks(ranks), each.reason);
  return text;
}

success_report all_succeeded(const communicator& ranks, const std::function<void()>& step,
                             const call_info& info) {
  std::string reason = failure_of(step);
  success_report report;
  // The usual case costs one small call.
  if (ranks.all_reduce_value(reason.empty(), logical_and, info))
    return report;
  std::vector<std::string> reasons = ranks.all_gather_value(std::move(reason), info);
  for (int rank = 0; rank < ranks.size(); ++rank)
    if (!reasons[rank].empty())
      report.failures.push_back({rank, std::move(reasons[rank])});
  return report;
}

} // namespace actors
