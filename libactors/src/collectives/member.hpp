#pragma once

#include "actors/communicator.hpp"
#include "collectives/engine.hpp"

namespace actors::detail {

/// One rank's part in one communicator. Its handles and its requests keep it alive.
class member {
public:
  member(std::shared_ptr<engine> owner, std::shared_ptr<const communicator_info> info, int rank);
  member(const member&) = delete;
  member& operator=(const member&) = delete;
  ~member();

  /// The member behind `handle`. Throws `usage_error` if it has none.
  static member& of(const communicator& handle) { return *shared(handle); }
  static const std::shared_ptr<member>& shared(const communicator& handle);

  const std::shared_ptr<engine>& owner() const { return engine_; }
  collective_queue& queue() { return queue_; }
  const communicator_info& info() const { return *queue_.info(); }

  /// Checks and signs a call on this communicator. Throws `usage_error`.
  void prepare(call& made) const;

  /// The splits, duplicates and inboxes that have been started from it.
  std::uint64_t children = 0;

  /// The same for shrinks. They are counted apart, since a verdict can cut a split short for some.
  std::uint64_t shrinks = 0;

  /// The graphs that have been captured on it.
  std::uint64_t graphs = 0;

  /// Room for the parts of a blocking group of sends and receives.
  std::vector<pending_call> spare_calls;

private:
  std::shared_ptr<engine> engine_;
  device_state& device_;
  collective_queue queue_;
  site_rule sites_ = engine_->job().sites;
  bool keeps_stacks_ = engine_->job().keeps_stacks;
};

/// The name of a child of `parent` that was made without a label.
std::string child_name(const member& parent, operation what, std::uint64_t number);

/// This rank's part in the communicator `id`, which has the members of `parent`.
std::shared_ptr<member> join_twin(const member& parent, communicator_id id,
                                  const std::string& name);

/// The world communicator of the rank of `owner`.
communicator join_world(std::shared_ptr<engine> owner);

} // namespace actors::detail
