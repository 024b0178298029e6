// A service is a dispatcher behind some front actors: one for the group and one for each rank. They
// are not the rank actors, because they must keep their addresses when the ranks are started
// afresh, and must answer while a rank is busy or stuck. Stuck handlers can hold every worker, so
// the group's front has a thread of its own, and keeps the promises of all.

#include "actors/client_errors.hpp"
#include "actors/service_core.hpp"
#include "actors/until_allocated.hpp"

#include "reduce/reducer.hpp"

#include <caf/actor_system.hpp>
#include <caf/event_based_actor.hpp>

#include <map>
#include <set>

namespace actors::detail {

namespace {

class group_front final : public shared_detachable<caf::event_based_actor>, private service_front {
public:
  /// The fronts in `ranks` live as long as this one does.
  group_front(caf::actor_config& config, std::shared_ptr<service_core> core,
              service_plan::group_factory make_handlers, std::size_t queue_limit,
              std::vector<caf::actor> ranks)
      : shared_detachable<caf::event_based_actor>(config), core_(std::move(core)),
        make_handlers_(make_handlers), queue_limit_(queue_limit), ranks_(std::move(ranks)) {
    die_of_exceptions(*this);
  }

  caf::behavior make_behavior() override {
    for (const caf::actor& each : ranks_)
      link_to(each);
    caf::message_handler own{
        [this](reply_message& reply) { keep_promise(reply); },
        [this](rank_call& call) { ask_rank(call.rank, std::move(call.work)); },
        [this](caf::subscribe_atom, const caf::actor& listener) { add_listener(listener); },
        [this](const restart_news& news) {
          for (const caf::actor_addr& each : listeners_)
            if (auto listener = caf::actor_cast<caf::actor>(each))
              send_message(listener, news.told);
        }};
    return own.or_else(make_handlers_(*this));
  }

  void on_exit() override {
    for (auto& [number, each] : std::exchange(promises_, {}))
      each.reply.deliver(error_for(rejection::stopped));
    if (caf::actor_cast<caf::actor>(address()))
      core_->stop();
    else
      core_->drop_handles();
    ranks_.clear();
    listeners_.clear();
  }

private:
  struct promise {
    caf::response_promise reply;
    /// `no_rank` for the group.
    int rank;
  };

  void add_listener(const caf::actor& listener) {
    if (listener && listeners_.insert(listener.address()).second)
      monitor_actor(this, listener, [this](const caf::actor_addr& ended, const caf::error&) {
        listeners_.erase(ended);
      });
  }

  ticket promise_reply(int rank) {
    promises_.emplace(++promises_made_, promise{make_response_promise(), rank});
    ++open_by_rank_[rank];
    return {caf::actor_cast<caf::actor>(this), promises_made_};
  }

  void keep_promise(reply_message& reply) {
    auto kept = promises_.extract(reply.promise);
    if (kept.empty())
      return;
    --open_by_rank_[kept.mapped().rank];
    try {
      if (reply.make_result)
        reply.result = reply.make_result();
    } catch (...) {
      reply.failure = error_for(message_failure_for(std::current_exception()));
    }
    if (reply.failure)
      kept.mapped().reply.deliver(std::move(reply.failure));
    else
      kept.mapped().reply.deliver(std::move(reply.result));
  }

  void ask_group(std::unique_ptr<group_request> work,
                 std::optional<caf::timespan> patience) override {
    constexpr caf::timespan endless = std::chrono::years{100};
    core_->ask_group(std::move(work), patience && *patience < endless ? patience : std::nullopt,
                     promise_reply(no_rank));
  }

  void ask_rank(int rank, std::shared_ptr<rank_request> work) {
    if (open_by_rank_[rank] > queue_limit_)
      make_response_promise().deliver(error_for(rejection::queue_full));
    else
      core_->ask_rank(rank, std::move(work), promise_reply(rank));
  }

  std::shared_ptr<service_core> core_;
  service_plan::group_factory make_handlers_;
  std::size_t queue_limit_;
  std::vector<caf::actor> ranks_;
  /// A listener often holds the service, so handles here would keep both alive for ever.
  std::set<caf::actor_addr> listeners_;
  std::map<std::uint64_t, promise> promises_;
  std::map<int, std::size_t> open_by_rank_;
  std::uint64_t promises_made_ = 0;
};

class rank_front final : public caf::event_based_actor, private service_rank_front {
public:
  /// `group` is set before any message comes. It does not keep the service alive.
  rank_front(caf::actor_config& config, int rank, service_plan::rank_factory make_handlers,
             std::shared_ptr<const caf::actor_addr> group)
      : caf::event_based_actor(config), rank_(rank), make_handlers_(make_handlers),
        group_(std::move(group)) {
    die_of_exceptions(*this);
  }

  // An actor with no handler would end at once.
  caf::behavior make_behavior() override {
    return caf::message_handler{[](const rank_call&) {}}.or_else(make_handlers_(*this));
  }

private:
  void ask_rank(std::shared_ptr<rank_request> work) override {
    caf::response_promise reply = make_response_promise();
    auto group = caf::actor_cast<caf::actor>(*group_);
    if (!group)
      reply.deliver(error_for(rejection::stopped));
    else if (reply.pending())
      reply.delegate(group, rank_call{rank_, std::move(work)});
    else
      send_message(group, rank_call{rank_, std::move(work)});
  }

  int rank_;
  service_plan::rank_factory make_handlers_;
  std::shared_ptr<const caf::actor_addr> group_;
};

/// For a rank's front. Its link is not enough: the group's front here may have lost its last handle
/// by then, while the service lives on in other processes.
auto stop_on_exit(std::weak_ptr<service_core> service) {
  return [service = std::move(service)](const caf::error& reason) {
    if (auto core = service.lock(); core && reason != caf::exit_reason::unreachable)
      core->stop();
  };
}

/// The dispatcher's thread is an actor, so that the actor system waits for the ranks to end.
class dispatcher_actor final : public detachable<caf::event_based_actor> {
public:
  dispatcher_actor(caf::actor_config& config, std::shared_ptr<service_core> core,
                   caf::actor_addr group)
      : detachable<caf::event_based_actor>(config), core_(std::move(core)),
        group_(std::move(group)) {}

  caf::behavior make_behavior() override {
    if (std::exception_ptr failure = core_->serve())
      if (auto front = caf::actor_cast<caf::actor>(group_))
        until_allocated([&] { send_exit(front, error_for(failure)); });
    return {};
  }

  void on_exit() override { core_->await_stragglers(); }

private:
  std::shared_ptr<service_core> core_;
  caf::actor_addr group_;
};

} // namespace

service_actors spawn_service(caf::actor_system& system, const service_options& settings,
                             const service_plan& plan) {
  auto core = std::make_shared<service_core>(system, settings, plan);
  service_actors fronts;
  try {
    or_cannot_start([&] {
      auto group = std::make_shared<caf::actor_addr>();
      for (int rank = 0; rank < core->size(); ++rank) {
        fronts.ranks.push_back(system.spawn<rank_front>(rank, plan.rank_handlers, group));
        fronts.ranks.back()->attach_functor(stop_on_exit(core));
        fronts.is_local.push_back(core->is_local(rank));
      }
      fronts.group = system.spawn<group_front, caf::detached>(core, plan.group_handlers,
                                                              settings.queue_limit, fronts.ranks);
      *group = fronts.group.address();
      core->tell_of_restarts(*group);
      system.spawn<dispatcher_actor, caf::detached>(core, fronts.group.address());
      core->start();
    });
  } catch (...) {
    core->stop();
    throw;
  }
  return fronts;
}

void watch_restarts(const caf::actor& group, const caf::actor& listener) {
  if (!group || !listener)
    throw usage_error{"watch_restarts was given a null handle"};
  send_message(group, caf::subscribe_atom{}, listener);
}

void fold_replies(reduce_op op, const element_type& type, std::span<std::byte> replies) {
  reducer folding{{op}, type, static_cast<int>(replies.size() / type.size)};
  folding.start(replies.data(), replies.data(), 1);
  for (std::size_t at = type.size; at < replies.size(); at += type.size)
    folding.add(replies.data(), replies.data(), replies.data() + at, 1);
  folding.finish(replies.data(), 1);
}

} // namespace actors::detail
