#include "diagnostics/wait_summary.hpp"

#include "protocol/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace actors::detail {

void wait_summary::on_wait(const pending_call& made, seconds length) {
  std::scoped_lock lock{mutex_};
  wait_account& late = accounts_[made.held_up.rank];
  late.total += length;
  ++late.waits;
  if (length > late.longest) {
    late.longest = length;
    late.longest_call = describe_with_site(record_of(made.made));
  }
}

wait_accounts wait_summary::take() {
  std::scoped_lock lock{mutex_};
  return std::exchange(accounts_, {});
}

void wait_summary::add(const wait_accounts& others) {
  std::scoped_lock lock{mutex_};
  for (const auto& [rank, theirs] : others) {
    wait_account& late = accounts_[rank];
    late.total += theirs.total;
    late.waits += theirs.waits;
    if (theirs.longest > late.longest) {
      late.longest = theirs.longest;
      late.longest_call = theirs.longest_call;
    }
  }
}

std::string wait_summary::text() const {
  constexpr std::size_t most_rows = 10;
  std::scoped_lock lock{mutex_};
  if (accounts_.empty())
    return "no rank kept another waiting";
  std::vector<std::pair<int, wait_account>> worst(std::min(most_rows, accounts_.size()));
  auto total = [](const auto& entry) { return entry.second.total; };
  std::ranges::partial_sort_copy(accounts_, worst, std::greater<>{}, total, total);
  std::vector<row> rows{{"rank", "in all", "waits", "longest"}};
  for (const auto& [rank, late] : worst)
    rows.push_back({fmt::format("rank {}", rank), duration_text(late.total),
                    fmt::to_string(late.waits),
                    fmt::format("{} in {}", duration_text(late.longest), late.longest_call)});
  std::string table = columns(rows, "  ");
  table.pop_back();
  return "who kept the others waiting:\n" + table;
}

} // namespace actors::detail
