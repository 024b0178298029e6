#include "actors/actor_waits.hpp"

#include "actors/client_errors.hpp"
#include "actors/until_allocated.hpp"
#include "actors/versions.hpp"

#include <caf/actor_system.hpp>
#include <caf/event_based_actor.hpp>

namespace actors::detail {

namespace {

/// It has no behaviour, so it ends when its requests have been answered.
class asking_actor final : public caf::event_based_actor {
public:
  asking_actor(caf::actor_config& config, actor_wait::beginning begin)
      : caf::event_based_actor(config), begin_(std::move(begin)) {
    die_of_exceptions(*this);
  }

  caf::behavior make_behavior() override {
    begin_(this);
    return {};
  }

private:
  actor_wait::beginning begin_;
};

} // namespace

// Once the actor exists it refers to the handler's frame, so nothing may throw after that.
void actor_waits::spawn(generation ranks, actor_wait::beginning begin,
                        std::function<void()> on_end) {
  std::unique_lock lock{mutex_};
  throw_if_cancelled(ranks);
  caf::actor asker = system_.spawn<asking_actor>(std::move(begin));
  until_allocated([&] { running_.try_emplace(asker.id(), asker, ranks); });
  lock.unlock();
  until_allocated([&] {
    asker->attach_functor([this, id = asker.id(), on_end] {
      std::unique_lock ended{mutex_};
      auto entry = running_.extract(id);
      ended.unlock();
      until_allocated(std::cref(on_end));
    });
  });
}

void actor_waits::cancel(generation ranks) {
  std::scoped_lock lock{mutex_};
  first_uncancelled_ = ranks + 1;
  for (const auto& each : running_)
    if (each.second.second <= ranks)
      until_allocated(
          [&] { caf::anon_send_exit(each.second.first, caf::exit_reason::user_shutdown); });
}

void actor_waits::throw_if_cancelled(generation ranks) const {
  if (ranks < first_uncancelled_)
    std::rethrow_exception(exception_for(verdict::cancellation()));
}

} // namespace actors::detail
