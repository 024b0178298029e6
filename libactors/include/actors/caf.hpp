#pragma once

// Groups of ranks as typed actors in an application's own actor system. Link `actors::caf`.
// This header also makes the types that CAF can inspect `structured`.

#include "actors/actors.hpp"
#include "actors/detail/caf_codec.hpp"
#include "actors/detail/service_request.hpp"

#include <caf/actor_cast.hpp>
#include <caf/error.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/expected.hpp>

namespace actors {

/// Registers the library's types and errors. Call it before any actor system exists in a process
/// that hosts a service or is a client of one.
/// @param config What the actor system will be made from.
ACTORS_EXPORT void configure(caf::actor_system_config& config);

/// What `error` says, if it came from a service.
/// @param error The error with which a request was answered.
ACTORS_EXPORT std::optional<service_failure> failure_in(const caf::error& error);

/// A request that every rank handles, in `task<T> State::handle(rank_context&, Request)`. The reply
/// is a vector of their results in rank order, or nothing if `T` is void.
template <class Request>
struct gathered : detail::service_entry {
  /// @private
  template <class State, class T = detail::handled<State, Request>>
  using for_group =
      detail::group_signatures<std::conditional_t<std::is_void_v<T>, void, std::vector<T>>,
                               Request>;

  /// @private
  template <class State>
  static caf::message_handler group_handlers(detail::service_front& front) {
    return detail::group_handlers_for<State, Request, gathered>(front);
  }

  /// @private
  template <class State>
  static detail::entry_codec codec() {
    return detail::typed_request<State, Request, gathered>::codec();
  }

  /// @private
  template <class T>
  static std::vector<T> combine(std::vector<T> results) {
    return results;
  }
};

/// A request like a `gathered` one, whose reply is the results reduced by `Op`. That is a
/// built-in operator such as `actors::sum`, or a function `T(T so_far, T next)`, which is applied
/// in rank order.
template <class Request, auto Op>
struct reduced : detail::service_entry {
  /// @private
  template <class State>
    requires detail::reduces<Op, detail::handled<State, Request>>
  using for_group = detail::group_signatures<detail::handled<State, Request>, Request>;

  /// @private
  template <class State>
  static caf::message_handler group_handlers(detail::service_front& front) {
    return detail::group_handlers_for<State, Request, reduced>(front);
  }

  /// @private
  template <class State>
  static detail::entry_codec codec() {
    return detail::typed_request<State, Request, reduced>::codec();
  }

  /// @private
  template <class T>
  static T combine(std::vector<T> results) {
    if constexpr (std::convertible_to<decltype(Op), reduce_op>) {
      // A vector of bools packs them, so it cannot be folded in place.
      std::vector<std::conditional_t<std::same_as<T, bool>, std::uint8_t, T>> all(results.begin(),
                                                                                  results.end());
      detail::fold_replies(Op, detail::type_of<T>, detail::writable_bytes_of(all));
      return static_cast<T>(all.front());
    } else {
      T so_far = std::move(results.front());
      for (std::size_t rank = 1; rank < results.size(); ++rank)
        so_far = Op(std::move(so_far), std::move(results[rank]));
      return so_far;
    }
  }
};

/// A message that one rank handles by itself, between the group's requests, in
/// `T State::receive(Message)` or `T State::receive(rank_context&, Message)`. The reply is its
/// result, or the `T` of a `forwardable<T>`. It must make no call on a communicator.
template <class Message>
struct to_rank : detail::service_entry {
  /// @private
  template <class State>
  using for_rank =
      detail::signatures<detail::caf_signature<detail::received<State, Message>, Message>>;

  /// @private
  template <class State>
  static caf::message_handler rank_handlers(detail::service_rank_front& front) {
    return {[&front](Message& message) {
      front.ask_rank(std::make_shared<detail::typed_message<State, Message>>(std::move(message)));
    }};
  }

  /// @private
  template <class State>
  static detail::entry_codec codec() {
    return detail::typed_message<State, Message>::codec();
  }
};

/// Sends `message` to `State::receive` of a rank. From a handler, it arrives after the current
/// request and before the next. From a `receive`, it may arrive behind a request that is waiting.
/// @param self The context that the handler or the `receive` was given.
/// @param rank The receiver's number in the world.
/// @param message What to send. What `receive` returns is dropped.
/// @throws usage_error if `rank` is out of range, `self` is not a rank of a service, or the service
/// spans processes and does not list `to_rank<Message>`.
template <class State, class Message>
  requires detail::receives<State, Message>
void send_to_rank(rank_context& self, int rank, Message message) {
  detail::send_to_rank(self, rank,
                       std::make_shared<detail::typed_message<State, Message>>(std::move(message)));
}

/// What a `receive` returns that may leave its reply to another rank: a `T`, or the result of
/// `forward_to_rank`.
template <class T = void>
class [[nodiscard]] forwardable {
public:
  /// The empty reply.
  forwardable()
    requires std::is_void_v<T>
  = default;

  /// The reply itself.
  /// @param reply What the client gets.
  template <std::convertible_to<T> Reply = T>
  forwardable(Reply reply) : outcome_{caf::make_message(static_cast<T>(std::move(reply)))} {}

  /// @private
  forwardable(int rank, std::shared_ptr<detail::rank_request> message)
      : outcome_{{}, std::move(message), rank} {}

  /// @private
  detail::rank_outcome take() { return std::move(outcome_); }

private:
  detail::rank_outcome outcome_;
};

/// For a `receive` to return: `message` then goes to a rank, whose reply the client gets. A message
/// that is forwarded more than 1,000 times is answered with `service_error::message_failed`.
/// @param self The context that the `receive` was given.
/// @param rank The receiver's number in the world.
/// @param message What to send. Its reply must have the type that the client expects.
/// @throws usage_error as `send_to_rank` does.
template <class State, class Message>
  requires detail::receives<State, Message>
forwardable<detail::received<State, Message>> forward_to_rank(rank_context& self, int rank,
                                                              Message message) {
  auto work = std::make_shared<detail::typed_message<State, Message>>(std::move(message));
  detail::check_receiver(self, rank, *work);
  return {rank, std::move(work)};
}

/// For a handler or `start` to await: sends a request to any CAF actor, and yields its reply or its
/// error. The rank holds no worker meanwhile, and takes no other message.
/// @param self The context that the handler was given.
/// @param receiver The actor's handle, typed or not.
/// @param limit After this long the result is `caf::sec::request_timeout`.
/// @param arguments The request.
/// @throws usage_error if `receiver` is null, or `self` is not a rank of a service.
/// @throws cancelled_error if the service stops or restarts meanwhile.
template <class Reply = void, class Handle, class... Arguments>
task<caf::expected<Reply>> ask_actor(rank_context& self, Handle receiver, caf::timespan limit,
                                     Arguments... arguments) {
  if (!receiver)
    throw usage_error{"ask_actor was given a null handle"};
  caf::expected<Reply> reply = caf::make_error(caf::sec::runtime_error);
  auto begin = [&](caf::event_based_actor* asker) {
    auto response = detail::send_request(asker, receiver, limit, std::move(arguments)...);
    auto on_error = [&reply](caf::error& error) { reply = std::move(error); };
    if constexpr (std::is_void_v<Reply>)
      std::move(response).then([&reply] { reply = caf::unit; }, on_error);
    else
      std::move(response).then([&reply](Reply value) { reply = std::move(value); }, on_error);
  };
  detail::actor_wait ended{self, begin};
  co_await ended;
  co_return reply;
}

/// Has a service send `listener` a `service_restart` each time that new ranks start, before any
/// reply of theirs. It lasts until either of them ends, and like a monitor keeps neither alive.
/// @param group The service's `group()`, which may have been published by another process.
/// @param listener An actor that handles `service_restart`.
/// @throws usage_error if either is null.
template <class Group, class Listener>
void watch_restarts(const Group& group, const Listener& listener) {
  detail::watch_restarts(caf::actor_cast<caf::actor>(group), caf::actor_cast<caf::actor>(listener));
}

/// A group of ranks that each hold a `State` and answer `Entries`: `gathered`, `reduced`,
/// `to_rank`.
///
/// Requests reach all ranks in one order, and each rank finishes one before it takes the next. A
/// request to the group may be followed by a `caf::timespan`, within which its turn must come. If
/// `State` has `task<> start(rank_context&)`, new ranks run that first.
///
/// The actors are linked. They live, across restarts, until one is told to exit, a verdict finds no
/// restart left, or the last handle to the group's actor is gone.
///
/// A request, or a `receive`, in which no rank makes a call or ends for `options::timeout` gets the
/// verdict `timeout`. A handler that works for longer declares a `rank_context::long_phase`.
///
/// If `service_options::job` joins other processes, each of them makes the same service, and it is
/// one group. Its messages and replies must then be `structured`. It lives until the last handle is
/// gone in all of them. A lost process is a verdict, and a restart goes on without it.
template <class State, class... Entries>
class service {
public:
  /// The typed actor that takes the `gathered` and `reduced` requests.
  using group_actor = typename detail::actor_with<decltype((
      detail::signatures<>{} + ... + typename Entries::template for_group<State>{}))>::type;

  /// The typed actor that takes one rank's `to_rank` messages.
  using rank_actor = typename detail::actor_with<decltype((
      detail::signatures<>{} + ... + typename Entries::template for_rank<State>{}))>::type;

  /// Spawns the ranks. It returns at once, and may be called from an actor; but one that joins
  /// other processes waits for them.
  /// @param system The actor system on whose workers the ranks run.
  /// @param settings The job's options, the queues' limit and the number of restarts.
  /// @param arguments Each rank's `State` is made from copies of these.
  /// @throws usage_error if `settings.restarts` is negative, or a type that has to travel between
  /// processes cannot.
  /// @throws group_error if the other processes do not come, or make another service.
  /// @options_error
  template <class... Arguments>
    requires std::constructible_from<State, const Arguments&...>
  service(caf::actor_system& system, const service_options& settings, Arguments... arguments)
      : actors_(detail::spawn_service(system, settings,
                                      {group_handlers,
                                       rank_handlers,
                                       setup_from(arguments...),
                                       {Entries::template codec<State>()...}})) {}

  /// The actor that takes requests to all ranks.
  group_actor group() const { return caf::actor_cast<group_actor>(actors_.group); }

  /// The actor that takes messages to one rank.
  ///
  /// It is a front, not the rank's own actor. So it keeps its address when the ranks are restarted,
  /// and it can answer, with `queue_full` or a verdict, while the rank's actor is busy or stuck. It
  /// needs a free worker to take a message, but none to answer it.
  /// @param index The rank's number in the first world. It keeps that here when others are lost,
  /// and once it is lost itself, it answers with that verdict.
  /// @throws std::out_of_range if there is no such rank.
  rank_actor rank(int index) const { return caf::actor_cast<rank_actor>(actors_.ranks.at(index)); }

  /// The number of ranks that it has begun with, in all its processes.
  int size() const { return static_cast<int>(actors_.ranks.size()); }

  /// Whether a rank is in this process, as for choosing the one that publishes the service.
  /// @param index As for `rank`.
  /// @throws std::out_of_range if there is no such rank.
  bool is_local(int index) const { return actors_.is_local.at(index); }

private:
  static caf::message_handler group_handlers(detail::service_front& front) {
    caf::message_handler all;
    ((all = all.or_else(Entries::template group_handlers<State>(front))), ...);
    return all;
  }

  static caf::message_handler rank_handlers(detail::service_rank_front& front) {
    caf::message_handler all;
    ((all = all.or_else(Entries::template rank_handlers<State>(front))), ...);
    return all;
  }

  template <class... Arguments>
  static auto setup_from(const Arguments&... arguments) {
    auto set_up = [arguments...](rank_context& self) -> task<> {
      [[maybe_unused]] auto& state = self.state<State>(arguments...);
      if constexpr (requires { state.start(self); })
        co_await state.start(self);
      co_return;
    };
    return [set_up] { return std::make_unique<detail::typed_body<decltype(set_up)>>(set_up); };
  }

  detail::service_actors actors_;
};

} // namespace actors
