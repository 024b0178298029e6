// A service is a dispatcher behind some front actors: one for the group and one for each rank. The
// fronts hold the promises. They are not the rank actors, because they must keep their addresses
// when the ranks are started afresh, and must answer while a rank is busy or stuck.

#include "actors/caf_driver.hpp"
#include "actors/client_errors.hpp"
#include "actors/detail/service_front.hpp"
#include "actors/versions.hpp"
#include "job/dispatcher.hpp"
#include "reduce/reducer.hpp"

#include <caf/actor_system.hpp>
#include <caf/event_based_actor.hpp>
#include <fmt/format.h>

#include <map>

namespace actors::detail {

namespace {

/// Answers one request, from any thread. An empty one answers nobody.
struct ticket {
  caf::actor front;
  std::uint64_t promise = 0;

  void answer(caf::message result, caf::error failure = {}) const {
    if (front)
      send_message(front, reply_message{promise, std::move(result), std::move(failure)});
  }
};

class promised_request final : public assignment {
public:
  promised_request(std::unique_ptr<group_request> work, ticket reply_to)
      : work_(std::move(work)), reply_to_(std::move(reply_to)) {}

  body& work() override { return *work_; }

  void finish(const std::exception_ptr& verdict) override {
    try {
      if (verdict)
        std::rethrow_exception(verdict);
      reply_to_.answer(work_->reply());
    } catch (...) {
      reply_to_.answer({}, error_for(std::current_exception()));
    }
  }

  void reject(rejection why) override { reply_to_.answer({}, error_for(why)); }

private:
  std::unique_ptr<group_request> work_;
  ticket reply_to_;
};

class promised_message final : public rank_assignment {
public:
  promised_message(rank_request work, ticket reply_to)
      : work_(std::move(work)), reply_to_(std::move(reply_to)) {}

  std::string_view name() const override { return work_.name; }

  void run(rank_context& self) override {
    try {
      reply_to_.answer(work_.run(self));
    } catch (const refusal&) {
      fail(std::current_exception());
    }
  }

  void fail(const std::exception_ptr& verdict) override {
    reply_to_.answer({}, verdict ? error_for(verdict) : error_for(rejection::stopped));
  }

private:
  rank_request work_;
  ticket reply_to_;
};

/// What a rank keeps of its service. The dispatcher outlives its ranks.
struct service_context {
  service_context(dispatcher* owner, dispatcher::generation started)
      : queue(owner), generation(started) {}

  dispatcher* queue;
  dispatcher::generation generation;
};

/// Gives new ranks their context, and then their state. Here a refusal is a failure like any other.
class setup_request final : public group_request {
public:
  static constexpr std::string_view label = "to start";

  setup_request(service_context context, std::unique_ptr<body> work)
      : context_(context), work_(std::move(work)) {}

  bool is_coroutine() const override { return true; }
  void prepare(std::size_t ranks) override { work_->prepare(ranks); }
  caf::message reply() override { return {}; }
  std::string_view name() const override { return label; }

  task<> start(rank_context& self, std::size_t index) override {
    self.state<service_context>(context_);
    return work_->start(self, index);
  }

private:
  service_context context_;
  std::unique_ptr<body> work_;
};

class front_actor final : public detachable<caf::event_based_actor>, private service_front {
public:
  struct role {
    std::shared_ptr<dispatcher> queue;
    caf::message_handler (*make_handlers)(service_front&);
    /// For the front of one rank.
    int rank = no_rank;
    std::size_t queue_limit = 0;
    /// For the group's front: those of the ranks, which live as long as it does.
    std::vector<caf::actor> ranks = {};
  };

  front_actor(caf::actor_config& config, role given)
      : detachable<caf::event_based_actor>(config), role_(std::move(given)) {}

  caf::behavior make_behavior() override {
    for (const caf::actor& each : role_.ranks)
      link_to(each);
    caf::message_handler keep_promise{[this](reply_message& reply) {
      auto kept = promises_.extract(reply.promise);
      if (kept.empty())
        return;
      if (reply.failure)
        kept.mapped().deliver(std::move(reply.failure));
      else
        kept.mapped().deliver(std::move(reply.result));
    }};
    return keep_promise.or_else(role_.make_handlers(*this));
  }

  void on_exit() override {
    for (auto& [number, promise] : std::exchange(promises_, {}))
      promise.deliver(error_for(rejection::stopped));
    role_.queue->stop();
    role_.ranks.clear();
  }

private:
  ticket promise_reply() {
    promises_.emplace(++promises_made_, make_response_promise());
    return {caf::actor_cast<caf::actor>(this), promises_made_};
  }

  void ask_group(std::unique_ptr<group_request> work,
                 std::optional<caf::timespan> patience) override {
    constexpr caf::timespan endless = std::chrono::years{100};
    auto deadline = patience && *patience < endless ? std::chrono::steady_clock::now() + *patience
                                                    : dispatcher::time_point::max();
    std::string_view name = work->name();
    role_.queue->submit(std::make_unique<promised_request>(std::move(work), promise_reply()), name,
                        deadline);
  }

  void ask_rank(rank_request work) override {
    if (promises_.size() > role_.queue_limit)
      make_response_promise().deliver(error_for(rejection::queue_full));
    else
      role_.queue->send_to_rank(
          role_.rank, std::make_shared<promised_message>(std::move(work), promise_reply()));
  }

  role role_;
  std::map<std::uint64_t, caf::response_promise> promises_;
  std::uint64_t promises_made_ = 0;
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
        send_exit(front, error_for(failure));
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

  // Stuck handlers can hold every worker, so the group's front has a thread of its own.
  service_actors fronts;
  try {
    or_cannot_start([&] {
      for (int rank = 0; rank < chosen.ranks; ++rank)
        fronts.ranks.push_back(system.spawn<front_actor>(
            front_actor::role{queue, plan.rank_handlers, rank, settings.queue_limit}));
      fronts.group = system.spawn<front_actor, caf::detached>(front_actor::role{
          .queue = queue, .make_handlers = plan.group_handlers, .ranks = fronts.ranks});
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
