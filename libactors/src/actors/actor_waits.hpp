#pragma once

#include "actors/detail/service_front.hpp"
#include "job/other_processes.hpp"

#include <map>
#include <mutex>

namespace actors::detail {

/// The actors that a service's handlers are waiting for. Any thread may use it.
class actor_waits {
public:
  explicit actor_waits(caf::actor_system& system) : system_(system) {}

  /// Spawns an actor for a handler of `ranks`. `on_end` is called once it has ended, and must keep
  /// this alive until then. Throws `cancelled_error` if those ranks have been called off.
  void spawn(generation ranks, actor_wait::beginning begin, std::function<void()> on_end);

  /// Ends the actors of `ranks` and of all earlier ones.
  void cancel(generation ranks);

  void throw_if_cancelled(generation ranks) const;

private:
  caf::actor_system& system_;
  std::atomic<generation> first_uncancelled_{0};
  std::mutex mutex_;
  std::map<caf::actor_id, std::pair<caf::actor, generation>> running_;
};

} // namespace actors::detail
