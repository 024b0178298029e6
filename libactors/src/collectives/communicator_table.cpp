#include "collectives/communicator_table.hpp"

namespace actors::detail {

void communicator_table::remove(collective_queue& queue) {
  constexpr std::size_t most_held_infos = 64;
  queues_.erase(&queue);
  if (where_.count_own(queue.info()->ranks) < queue.info()->ranks.size()) {
    held_infos_.push_back(queue.info());
    if (held_infos_.size() > most_held_infos)
      held_infos_.pop_front();
  }
  if (tombstones_.size() >= tombstones_to_sweep_at_) {
    std::erase_if(tombstones_, [](const tombstone& each) { return each.info.expired(); });
    tombstones_to_sweep_at_ = 2 * tombstones_.size() + 16;
  }
  membership last = queue.standing();
  last.dropped = true;
  // Steps that are owed are still to be judged when all members have gone.
  if (last.owed.empty())
    last.info.reset();
  tombstones_.push_back({queue.info(), std::move(last)});
}

bool communicator_table::owes_steps() const {
  return std::ranges::any_of(queues_, [](auto* each) { return each->owes_steps(); }) ||
         std::ranges::any_of(tombstones_, [](const auto& each) { return !each.last.owed.empty(); });
}

std::vector<membership> communicator_table::memberships() const {
  std::vector<membership> all;
  all.reserve(queues_.size());
  for (const collective_queue* queue : queues_)
    all.push_back(queue->standing());
  for (const tombstone& each : tombstones_)
    if (std::shared_ptr<const communicator_info> info = each.info.lock())
      all.emplace_back(each.last).info = std::move(info);
  return all;
}

} // namespace actors::detail
