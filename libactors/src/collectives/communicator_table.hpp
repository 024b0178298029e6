#pragma once

#include "collectives/collective_queue.hpp"
#include "protocol/placement.hpp"

#include <list>
#include <unordered_set>

namespace actors::detail {

/// The communicators that one rank is a member of, and those that it has lately dropped.
class communicator_table {
public:
  /// `where` must outlive it.
  explicit communicator_table(const placement& where) : where_(where) {}

  void add(collective_queue& queue) { queues_.insert(&queue); }
  void remove(collective_queue& queue);

  /// Whether the rank has stopped short in a declared protocol.
  bool owes_steps() const;

  std::vector<membership> memberships() const;

private:
  /// What remains of a dropped communicator for as long as another member has it. Nothing tells of
  /// members in other processes, so the latest such communicators are held on to.
  struct tombstone {
    std::weak_ptr<const communicator_info> info;
    membership last;
  };

  const placement& where_;
  std::unordered_set<collective_queue*> queues_;
  std::vector<tombstone> tombstones_;
  std::size_t tombstones_to_sweep_at_ = 0;
  std::list<std::shared_ptr<const communicator_info>> held_infos_;
};

} // namespace actors::detail
