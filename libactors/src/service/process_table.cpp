#include "service/process_table.hpp"

#include <numeric>

namespace actors::detail {

process_table::process_table(const placement& where)
    : where_(where), losses_(where.process_count()), settled_(living()) {}

std::vector<int> process_table::living() const {
  std::vector<int> processes;
  for (int process = 0; process < where_.process_count(); ++process)
    if (!is_lost(process))
      processes.push_back(process);
  return processes;
}

int process_table::leader() const {
  int lowest = 0;
  while (lowest != where_.self() && is_lost(lowest))
    ++lowest;
  return lowest;
}

bool process_table::has_majority() const {
  std::vector<int> silent = settled_;
  std::erase_if(silent, [this](int process) {
    const std::optional<process_lost>& loss = losses_[process];
    return !loss || loss->is_proven;
  });
  std::size_t here = ranks_of(living()).size();
  std::size_t beyond = ranks_of(silent).size();
  return here > beyond || (here == beyond && leader() < silent.front());
}

std::vector<int> process_table::ranks_of(const std::vector<int>& processes) const {
  std::vector<int> ranks;
  for (int process : processes)
    std::ranges::copy(where_.ranks_of(process), std::back_inserter(ranks));
  return ranks;
}

std::shared_ptr<verdict> process_table::loss_among(const std::vector<int>& processes) const {
  if (std::ranges::none_of(processes, [this](int process) { return is_lost(process); }))
    return nullptr;
  auto outcome = std::make_shared<verdict>();
  int first_rank = 0;
  for (int process : processes) {
    add_loss(*outcome, process, first_rank);
    first_rank += where_.at(process).ranks;
  }
  return outcome;
}

std::shared_ptr<verdict> process_table::loss_of(int process) const {
  auto outcome = std::make_shared<verdict>();
  add_loss(*outcome, process, where_.at(process).first_rank);
  return outcome;
}

void process_table::add_loss(verdict& outcome, int process, int first_rank) const {
  const std::optional<process_lost>& loss = losses_[process];
  if (!loss)
    return;
  std::vector<int> ranks(where_.at(process).ranks);
  std::iota(ranks.begin(), ranks.end(), first_rank);
  outcome.kind = fault::lost;
  outcome.suspects.insert(outcome.suspects.end(), ranks.begin(), ranks.end());
  outcome.disputes.resize(1);
  outcome.disputes.front().parties.push_back({std::move(ranks), stance::lost, {}, loss->reason});
}

} // namespace actors::detail
