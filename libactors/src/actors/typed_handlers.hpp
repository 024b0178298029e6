#pragma once

#include "actors/versions.hpp"

#include <caf/typed_event_based_actor.hpp>

namespace actors::detail {

/// The typed actor that takes each of `Messages`, a variant, as a CAF message of its own, after the
/// values `Leading`.
template <class Messages, class... Leading>
struct actor_taking;

template <class... Messages, class... Leading>
struct actor_taking<std::variant<Messages...>, Leading...> {
  using handle = caf::typed_actor<typename caf_signature<void, Leading..., Messages>::type...>;

  /// A behaviour that calls `receive(leading..., message)` for each.
  template <class Behavior = typename handle::behavior_type, class Receive, class... Others>
  static Behavior behavior(const Receive& receive, Others... others) {
    return {handler<Messages, Receive>{receive}..., std::move(others)...};
  }

  /// Sends the message that `one` holds.
  template <class Handle, class Variant>
  static void send(const Handle& to, Leading... leading, Variant one) {
    std::visit([&](auto& message) { send_message(to, leading..., std::move(message)); }, one);
  }

private:
  template <class Message, class Receive>
  struct handler {
    void operator()(Leading... leading, Message& message) const {
      receive(leading..., std::move(message));
    }

    Receive receive;
  };
};

} // namespace actors::detail
