#include "supervision/process_monitor.hpp"

#include "protocol/dispute.hpp"

namespace actors::detail {

std::vector<int> process_monitor::peers() const {
  std::vector<int> living = ranks_where(is_lost_, false);
  std::erase(living, where_.self());
  return living;
}

int process_monitor::leader() const {
  return static_cast<int>(std::ranges::find(is_lost_, false) - is_lost_.begin());
}

bool process_monitor::is_lowest_heard() const {
  for (int lower = 0; lower < where_.self(); ++lower)
    if (!is_lost_[lower] && !is_silent_[lower])
      return false;
  return true;
}

std::vector<int> process_monitor::write_off(const shrink_result& outcome) {
  std::vector<int> processes;
  if (outcome.recovered.empty())
    return processes;
  unneeded_.insert(outcome.written_off.begin(), outcome.written_off.end());
  unneeded_.insert(outcome.left_behind.begin(), outcome.left_behind.end());
  for (int process = 0; process < where_.process_count(); ++process)
    if (std::ranges::includes(unneeded_, where_.ranks_of(process)))
      processes.push_back(process);
  return processes;
}

} // namespace actors::detail
