#pragma once

// Groups of ranks as typed actors in an application's own actor system. Link `actors::caf`.
// This header also makes the types that CAF can inspect `structured`.

#include "actors/actors.hpp"
#include "actors/detail/caf_codec.hpp"
#include "actors/detail/service_request.hpp"

#include <caf/actor_cast.hpp>
#include <caf/error.hpp>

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
  template <class T>
  static std::vector<T> combine(std::vector<T> results) {
    return results;
  }
};

/// A request like a `gathered` one, whose reply is the results reduced by `Op`, such as
/// `actors::sum`.
template <class Request, reduce_op Op>
struct reduced : detail::service_entry {
  /// @private
  template <class State>
    requires operator_for<builtin_op<Op>, detail::handled<State, Request>>
  using for_group = detail::group_signatures<detail::handled<State, Request>, Request>;

  /// @private
  template <class State>
  static caf::message_handler group_handlers(detail::service_front& front) {
    return detail::group_handlers_for<State, Request, reduced>(front);
  }

  /// @private
  template <class T>
  static T combine(const std::vector<T>& results) {
    // A vector of bools packs them, so it cannot be folded in place.
    std::vector<std::conditional_t<std::same_as<T, bool>, std::uint8_t, T>> all(results.begin(),
                                                                                results.end());
    detail::fold_replies(Op, detail::type_of<T>, detail::writable_bytes_of(all));
    return static_cast<T>(all.front());
  }
};

/// A message that one rank handles by itself, between the group's requests, in
/// `T State::receive(Message)`. The reply is its result.
template <class Message>
struct to_rank : detail::service_entry {
  /// @private
  template <class State>
  using for_rank = detail::signatures<detail::caf_signature<
      decltype(std::declval<State&>().receive(std::declval<Message>())), Message>>;

  /// @private
  template <class State>
  static caf::message_handler rank_handlers(detail::service_rank_front& front) {
    return {[&front](Message& message) {
      front.ask_rank(detail::rank_request_for<State>(std::move(message)));
    }};
  }
};

/// From a handler, sends `message` to `State::receive` of a rank. That rank gets it after the
/// current request and before the next.
/// @param self The context that the handler was given.
/// @param rank The receiver's number in the world.
/// @param message What to send. What `receive` returns is dropped.
/// @throws usage_error if `rank` is out of range, or `self` is not a rank of a service.
template <class State, class Message>
  requires requires(State& state, Message message) { state.receive(std::move(message)); }
void send_to_rank(rank_context& self, int rank, Message message) {
  detail::send_to_rank(self, rank, detail::rank_request_for<State>(std::move(message)));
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
/// verdict `timeout`. A handler that works for longer declares a `rank_context::long_phase`; a
/// `receive` does so through the context that `start` was given.
template <class State, class... Entries>
class service {
public:
  /// The typed actor that takes the `gathered` and `reduced` requests.
  using group_actor = typename detail::actor_with<decltype((
      detail::signatures<>{} + ... + typename Entries::template for_group<State>{}))>::type;

  /// The typed actor that takes one rank's `to_rank` messages.
  using rank_actor = typename detail::actor_with<decltype((
      detail::signatures<>{} + ... + typename Entries::template for_rank<State>{}))>::type;

  /// Spawns the ranks. It returns at once, and may be called from an actor.
  /// @param system The actor system on whose workers the ranks run.
  /// @param settings The job's options, the queues' limit and the number of restarts.
  /// @param arguments Each rank's `State` is made from copies of these.
  /// @throws usage_error if `settings.restarts` is negative, or the options join other processes.
  /// @options_error
  template <class... Arguments>
    requires std::constructible_from<State, const Arguments&...>
  service(caf::actor_system& system, const service_options& settings, Arguments... arguments)
      : actors_(detail::spawn_service(system, settings,
                                      {group_handlers, rank_handlers, setup_from(arguments...)})) {}

  /// The actor that takes requests to all ranks.
  group_actor group() const { return caf::actor_cast<group_actor>(actors_.group); }

  /// The actor that takes messages to one rank.
  ///
  /// It is a front, not the rank's own actor. So it keeps its address when the ranks are restarted,
  /// and it can answer, with `queue_full` or a verdict, while the rank's actor is busy or stuck. It
  /// needs a free worker to take a message, but none to answer it.
  /// @param index The rank's number in the world.
  /// @throws std::out_of_range if there is no such rank.
  rank_actor rank(int index) const { return caf::actor_cast<rank_actor>(actors_.ranks.at(index)); }

  /// The number of ranks.
  int size() const { return static_cast<int>(actors_.ranks.size()); }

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
