#pragma once

#include "actors/detail/untyped_inbox.hpp"

namespace actors {

namespace detail {

template <class T, class... Listed>
concept one_of = (std::same_as<T, Listed> + ...) == 1;

template <class T, class... Listed>
inline constexpr std::size_t place_among = [] {
  constexpr std::array is_same{std::same_as<T, Listed>...};
  std::size_t place = 0;
  while (!is_same.at(place))
    ++place;
  return place;
}();

namespace misuse {

template <class Message, class... Listed>
using in_message =
    broken<one_of<Message, Listed...> ? rule{}
                                      : rule{"the inbox must list the type of the message"}>;

} // namespace misuse

} // namespace detail

/// The forms of an inbox's calls that a coroutine awaits. It must not outlive its inbox.
template <class... Messages>
class async_inbox {
public:
  /// @private
  explicit async_inbox(detail::untyped_inbox& core) : core_(&core) {}

  /// Sends as `inbox::send` does, and never waits.
  /// @param to The rank that receives.
  /// @param message Of a listed type. It is copied at once.
  /// @site_param
  /// @returns A request that is complete when the receiver has room for more.
  /// @peer_error @inbox_errors
  template <detail::one_of<Messages...> Message>
  request send(int to, const Message& message,
               std::source_location site = std::source_location::current()) const {
    return request{core_->send(to, detail::place_among<Message, Messages...>, message,
                               detail::call_style::async, site)};
  }

  /// `inbox::until_quiet` as a task.
  /// @label_param
  /// @must_agree the inbox and the label.
  /// @call_errors
  task<> until_quiet(const call_info& info = {}) const { return core_->start_until_quiet(info); }

  // Misuses: the error for each quotes the rule that it breaks.
  template <class Message,
            detail::rule Rule = detail::misuse::in_message<Message, Messages...>::first>
  void send(int, const Message&) const = delete;

private:
  detail::untyped_inbox* core_;
};

/// One rank's end of a set of typed messages among the ranks of a communicator.
///
/// Messages between two ranks arrive once and in order. Handlers run one at a time on the rank's
/// own thread of control, and only inside calls on this inbox or waits for its replies. They may
/// send and ask, but not make calls on a communicator. One that throws or is missing fails the
/// rank.
///
/// Dropping it while messages to this rank are unhandled, or still to come, leads to a verdict.
template <message... Messages>
class inbox {
  static_assert(sizeof...(Messages) >= 1 && sizeof...(Messages) <= detail::most_message_types,
                "an inbox lists 1 to 64 types");
  static_assert((detail::one_of<Messages, Messages...> && ...), "an inbox lists each type once");

public:
  /// Opens it, which is a collective. A coroutine does not wait here: its messages leave once all
  /// have opened the inbox.
  /// @param ranks Those that send to each other.
  /// @label_param
  /// @must_agree the types, in their order, and the label.
  /// @call_errors
  explicit inbox(const communicator& ranks, const call_info& info = {}) : inbox(ranks, {}, info) {}

  /// The same, with other bounds on memory.
  /// @param ranks Those that send to each other.
  /// @param limits For the messages that this rank sends.
  /// @label_param
  /// @must_agree the types, in their order, and the label.
  /// @call_errors
  inbox(const communicator& ranks, inbox_limits limits, const call_info& info = {})
      : core_(ranks, detail::message_types<Messages...>::list, limits, info) {}

  /// Sets or replaces the handler of a type.
  /// @param handler Takes the message, and may take the sender's rank as an `int`. What it returns
  /// is the reply to an `ask`. A generic one is set for each listed type that it accepts.
  /// @throws usage_error inside a handler of this inbox.
  template <class Handler>
    requires(detail::handler_for<Handler, Messages> || ...)
  void on(Handler handler) {
    auto shared = std::make_shared<Handler>(std::move(handler));
    (set_if_handled<Messages>(shared), ...);
  }

  /// Sends without waiting for the receiver. After each batch of messages, it handles some of this
  /// rank's own; and a blocking body waits while the receiver is a whole window behind.
  /// @param to The rank that receives, which may be this one.
  /// @param message Of a listed type. It is copied before any handler runs.
  /// @site_param
  /// @peer_error @inbox_errors
  template <detail::one_of<Messages...> Message>
  void send(int to, const Message& message,
            std::source_location site = std::source_location::current()) {
    core_.send(to, detail::place_among<Message, Messages...>, message, detail::call_style::blocking,
               site);
  }

  /// Sends, and yields what the handler returns. A wait for that handles this rank's messages.
  /// @tparam Reply The type that the handler returns, which may be `void`.
  /// @param to The rank that answers, which may be this one.
  /// @param message Of a listed type.
  /// @site_param
  /// @peer_error @inbox_errors
  template <class Reply, detail::one_of<Messages...> Message>
    requires actors::message<Reply> || std::is_void_v<Reply>
  result<Reply> ask(int to, const Message& message,
                    std::source_location site = std::source_location::current()) {
    return result<Reply>{
        core_.template ask<Reply>(to, detail::place_among<Message, Messages...>, message, site)};
  }

  /// Handles the messages that have come, and returns how many. It never waits, and inside a
  /// handler it handles none.
  /// @inbox_errors
  std::size_t poll() { return core_.poll(); }

  /// Handles messages until none is queued, in flight or being handled on any rank. It is a
  /// collective, and can be used again and again.
  /// @label_param
  /// @must_agree the inbox and the label.
  /// @call_errors
  void until_quiet(const call_info& info = {}) { core_.until_quiet(info); }

  /// The calls that a coroutine awaits.
  async_inbox<Messages...> async() { return async_inbox<Messages...>{core_}; }

  // Misuses: the error for each quotes the rule that it breaks.
  template <class Message,
            detail::rule Rule = detail::misuse::in_message<Message, Messages...>::first>
  void send(int, const Message&) = delete;
  template <class Reply, class Message,
            detail::rule Rule = detail::misuse::in_message<Message, Messages...>::first>
  void ask(int, const Message&) = delete;

private:
  template <class Message, class Handler>
  void set_if_handled(const std::shared_ptr<Handler>& handler) {
    if constexpr (detail::handler_for<Handler, Message>)
      core_.set_handler(detail::place_among<Message, Messages...>,
                        std::make_unique<detail::typed_handler<Message, Handler>>(handler));
  }

  detail::untyped_inbox core_;
};

} // namespace actors
