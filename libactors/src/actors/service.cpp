// A service is a dispatcher behind some front actors: one for the group and one for each rank. The
// fronts hold the promises and keep their addresses when the ranks behind them are started afresh.

#include "actors/caf_driver.hpp"
#include "actors/detail/service_front.hpp"
#include "actors/client_errors.hpp"
#include "actors/versions.hpp"
#include "job/dispatcher.hpp"
#include "reduce/reducer.hpp"

#include <caf/actor_system.hpp>
#include <caf/blocking_actor.hpp>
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

/// What a rank keeps of its service. The dispatcher outlives its ranks.
struct service_link {
  explicit service_link(dispatcher* owner) : queue(owner) {}

  dispatcher* queue;
  /// Ends with these ranks, so that what they have sent does not reach their successors.
  std::shared_ptr<void> incarnation = std::make_shared<int>();
};

/// Fails a rank whose handler of a message threw, as if a body had.
class rethrow_request final : public group_request {
public:
  explicit rethrow_request(rank_context& self)
      : rank_(self.world().rank()), incarnation_(self.state<service_link>().incarnation) {}

  bool is_coroutine() const override { return true; }
  void prepare(std::size_t /*ranks*/) override {}
  caf::message reply() override { std::rethrow_exception(thrown_); }

  task<> start(rank_context& self, std::size_t /*index*/) override {
    if (self.world().rank() == rank_ && !incarnation_.expired())
      std::rethrow_exception(thrown_);
    co_return;
  }

private:
  int rank_;
  std::weak_ptr<void> incarnation_;
  std::exception_ptr thrown_ = std::current_exception();
};

/// Gives new ranks their link, and then their state. Here a refusal is a failure like any other.
class setup_request final : public group_request {
public:
  setup_request(dispatcher& queue, std::unique_ptr<body> work)
      : queue_(queue), work_(std::move(work)) {}

  bool is_coroutine() const override { return true; }
  void prepare(std::size_t ranks) override { work_->prepare(ranks); }
  caf::message reply() override { return {}; }

  task<> start(rank_context& self, std::size_t index) override {
    self.state<service_link>(&queue_);
    return work_->start(self, index);
  }

private:
  dispatcher& queue_;
  std::unique_ptr<body> work_;
};

void send_rank_request(dispatcher& queue, int rank, rank_request work, const ticket& reply_to) {
  queue.send_rank_task(rank, [&queue, reply_to, work = std::move(work)](rank_context& self) {
    try {
      reply_to.answer(work(self));
    } catch (const refusal&) {
      reply_to.answer({}, error_for(std::current_exception()));
    } catch (...) {
      queue.submit_first(
          std::make_unique<promised_request>(std::make_unique<rethrow_request>(self), reply_to));
    }
  });
}

class front_actor final : public caf::event_based_actor, private service_front {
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
      : caf::event_based_actor(config), role_(std::move(given)) {}

  caf::behavior make_behavior() override {
    for (const caf::actor& each : role_.ranks)
      link_to(each);
    caf::message_handler keep_promise{[this](reply_message& reply) {
      auto kept = promises_.extract(reply.promise);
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
    role_.queue->submit(std::make_unique<promised_request>(std::move(work), promise_reply()),
                        deadline);
  }

  void ask_rank(rank_request work) override {
    if (promises_.size() > role_.queue_limit)
      make_response_promise().deliver(error_for(rejection::queue_full));
    else
      send_rank_request(*role_.queue, role_.rank, std::move(work), promise_reply());
  }

  role role_;
  std::map<std::uint64_t, caf::response_promise> promises_;
  std::uint64_t promises_made_ = 0;
};

/// The dispatcher's thread is an actor, so that the actor system waits for the ranks to end.
void serve_group(caf::blocking_actor* self, const std::shared_ptr<dispatcher>& queue,
                 const caf::actor_addr& group) {
  if (std::exception_ptr failure = queue->serve())
    if (auto front = caf::actor_cast<caf::actor>(group))
      self->send_exit(front, error_for(failure));
}

} // namespace

service_actors spawn_service(caf::actor_system& system, const service_options& settings,
                             service_plan plan) {
  if (settings.restarts < 0)
    throw usage_error{"service_options.restarts must not be negative"};
  detail::settings chosen = resolve(settings.job);
  if (chosen.launch)
    throw usage_error{"a group in an application's actor system cannot join other processes"};
  auto queue = std::make_shared<dispatcher>(
      dispatcher::policy{.start_host = [&system, chosen] { return start_host_in(system, chosen); },
                         .queue_limit = settings.queue_limit,
                         .restarts = settings.restarts,
                         .make_setup =
                             [make = std::move(plan.make_setup)](dispatcher& owner) {
                               return std::make_unique<promised_request>(
                                   std::make_unique<setup_request>(owner, make()), ticket{});
                             }});

  service_actors fronts;
  for (int rank = 0; rank < chosen.ranks; ++rank)
    fronts.ranks.push_back(system.spawn<front_actor>(
        front_actor::role{queue, plan.rank_handlers, rank, settings.queue_limit}));
  fronts.group = system.spawn<front_actor>(front_actor::role{
      .queue = queue, .make_handlers = plan.group_handlers, .ranks = fronts.ranks});
  system.spawn(serve_group, queue, fronts.group.address());
  return fronts;
}

void send_to_rank(rank_context& self, int rank, rank_request work) {
  if (rank < 0 || rank >= self.world().size())
    throw usage_error{
        fmt::format("rank {} is out of range for a service of {}", rank, self.world().size())};
  const service_link& link = self.state<service_link>();
  auto unless_restarted = [sender = std::weak_ptr{link.incarnation},
                           work = std::move(work)](rank_context& other) {
    return sender.expired() ? caf::message{} : work(other);
  };
  send_rank_request(*link.queue, rank, std::move(unless_restarted), {});
}

void fold_replies(reduce_op op, const element_type& type, std::span<std::byte> replies) {
  reducer folding{{op}, type, static_cast<int>(replies.size() / type.size)};
  folding.start(replies.data(), replies.data(), 1);
  for (std::size_t at = type.size; at < replies.size(); at += type.size)
    folding.add(replies.data(), replies.data(), replies.data() + at, 1);
  folding.finish(replies.data(), 1);
}

} // namespace actors::detail
