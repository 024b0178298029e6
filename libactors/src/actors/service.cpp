// A service is a dispatcher behind some front actors: one for the group and one for each rank. They
// are not the rank actors, because they must keep their addresses when the ranks are started
// afresh, and must answer while a rank is busy or stuck. Stuck handlers can hold every worker, so
// the group's front has a thread of its own, and keeps the promises of all.

#include "actors/caf_driver.hpp"

#include "actors/detail/service_front.hpp"
#include "actors/service_work.hpp"
#include "actors/until_allocated.hpp"

#include "reduce/reducer.hpp"

#include <caf/actor_system.hpp>
#include <caf/event_based_actor.hpp>
#include <fmt/format.h>

#include <map>

namespace actors::detail {

namespace {

/// Has an actor die of what it throws, with that as the reason, where CAF would print it.
void die_of_exceptions(caf::scheduled_actor& self) {
  self.set_exception_handler([](std::exception_ptr& thrown) { return error_for(thrown); });
}

class group_front final : public detachable<caf::event_based_actor>, private service_front {
public:
  /// The fronts in `ranks` live as long as this one does.
  group_front(caf::actor_config& config, std::shared_ptr<dispatcher> queue,
              service_plan::group_factory make_handlers, std::size_t queue_limit,
              std::vector<caf::actor> ranks)
      : detachable<caf::event_based_actor>(config), queue_(std::move(queue)),
        make_handlers_(make_handlers), queue_limit_(queue_limit), ranks_(std::move(ranks)) {
    die_of_exceptions(*this);
  }

  caf::behavior make_behavior() override {
    for (const caf::actor& each : ranks_)
      link_to(each);
    caf::message_handler own{
        [this](reply_message& reply) { keep_promise(reply); },
        [this](rank_call& call) { ask_rank(call.rank, std::move(call.work)); }};
    return own.or_else(make_handlers_(*this));
  }

  void on_exit() override {
    for (auto& [number, each] : std::exchange(promises_, {}))
      each.reply.deliver(error_for(rejection::stopped));
    queue_->stop();
    ranks_.clear();
  }

private:
  struct promise {
    caf::response_promise reply;
    /// `no_rank` for the group.
    int rank;
  };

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
    if (reply.failure)
      kept.mapped().reply.deliver(std::move(reply.failure));
    else
      kept.mapped().reply.deliver(std::move(reply.result));
  }

  void ask_group(std::unique_ptr<group_request> work,
                 std::optional<caf::timespan> patience) override {
    constexpr caf::timespan endless = std::chrono::years{100};
    auto deadline = patience && *patience < endless ? std::chrono::steady_clock::now() + *patience
                                                    : dispatcher::time_point::max();
    std::string_view name = work->name();
    queue_->submit(std::make_unique<promised_request>(std::move(work), promise_reply(no_rank)),
                   name, deadline);
  }

  void ask_rank(int rank, rank_request work) {
    if (open_by_rank_[rank] > queue_limit_)
      make_response_promise().deliver(error_for(rejection::queue_full));
    else
      queue_->send_to_rank(
          rank, std::make_shared<promised_message>(std::move(work), promise_reply(rank)));
  }

  std::shared_ptr<dispatcher> queue_;
  service_plan::group_factory make_handlers_;
  std::size_t queue_limit_;
  std::vector<caf::actor> ranks_;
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
  void ask_rank(rank_request work) override {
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

/// The dispatcher's thread is an actor, so that the actor system waits for the ranks to end.
class dispatcher_actor final : public detachable<caf::event_based_actor> {
public:
  dispatcher_actor(caf::actor_config& config, std::shared_ptr<dispatcher> queue,
                   caf::actor_addr group)
      : detachable<caf::event_based_actor>(config), queue_(std::move(queue)),
        group_(std::move(group)) {}

  caf::behavior make_behavior() override {
    if (std::exception_ptr failure = queue_->serve())
      if (auto front = caf::actor_cast<caf::actor>(group_))
        until_allocated([&] { send_exit(front, error_for(failure)); });
    return {};
  }

  void on_exit() override { queue_->await_stragglers(); }

private:
  std::shared_ptr<dispatcher> queue_;
  caf::actor_addr group_;
};

} // namespace

service_actors spawn_service(caf::actor_system& system, const service_options& settings,
                             service_plan plan) {
  if (settings.restarts < 0)
    throw usage_error{"service_options.restarts must not be negative"};
  detail::settings chosen = resolve(settings.job);
  if (chosen.launch)
    throw usage_error{"a group in an application's actor system cannot join other processes"};
  chosen.shows_status = true;
  auto make_setup = [make = std::move(plan.make_setup)](dispatcher& owner,
                                                        dispatcher::generation started) {
    return std::make_unique<promised_request>(
        std::make_unique<setup_request>(service_context{&owner, started}, make()), ticket{});
  };
  auto queue = std::make_shared<dispatcher>(
      dispatcher::policy{.start_job = [&system, chosen] { return start_job_in(system, chosen); },
                         .queue_limit = settings.queue_limit,
                         .restarts = settings.restarts,
                         .make_setup = std::move(make_setup),
                         .setup_name = setup_request::label});

  service_actors fronts;
  try {
    or_cannot_start([&] {
      auto group = std::make_shared<caf::actor_addr>();
      for (int rank = 0; rank < chosen.ranks; ++rank)
        fronts.ranks.push_back(system.spawn<rank_front>(rank, plan.rank_handlers, group));
      fronts.group = system.spawn<group_front, caf::detached>(queue, plan.group_handlers,
                                                              settings.queue_limit, fronts.ranks);
      *group = fronts.group.address();
      system.spawn<dispatcher_actor, caf::detached>(queue, fronts.group.address());
      queue->start();
    });
  } catch (...) {
    queue->stop();
    throw;
  }
  return fronts;
}

void send_to_rank(rank_context& self, int rank, rank_request work) {
  if (rank < 0 || rank >= self.world().size())
    throw usage_error{
        fmt::format("rank {} is out of range for a service of {}", rank, self.world().size())};
  const service_context& service = self.state<service_context>();
  service.queue->send_to_rank(rank, std::make_shared<promised_message>(std::move(work), ticket{}),
                              service.generation);
}

void fold_replies(reduce_op op, const element_type& type, std::span<std::byte> replies) {
  reducer folding{{op}, type, static_cast<int>(replies.size() / type.size)};
  folding.start(replies.data(), replies.data(), 1);
  for (std::size_t at = type.size; at < replies.size(); at += type.size)
    folding.add(replies.data(), replies.data(), replies.data() + at, 1);
  folding.finish(replies.data(), 1);
}

} // namespace actors::detail
