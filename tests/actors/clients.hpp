#pragma once

// Asking a service from a test's own thread.

#include "support/jobs.hpp"

#include <actors/caf.hpp>

#include <caf/scoped_actor.hpp>

namespace support {

/// Sends a request now, and returns a function that waits for its reply.
template <class Reply, class Handle, class... Arguments>
auto send(caf::actor_system& system, const Handle& to, const Arguments&... arguments) {
  auto self = std::make_shared<caf::scoped_actor>(system);
  return [self, pending = (*self)->request(to, caf::infinite, arguments...)]() mutable {
    caf::expected<Reply> reply = caf::sec::runtime_error;
    std::move(pending).receive([&](Reply value) { reply = std::move(value); },
                               [&](caf::error& error) { reply = error; });
    return reply;
  };
}

template <class Reply = int, class Handle, class... Arguments>
caf::expected<Reply> ask(caf::actor_system& system, const Handle& to,
                         const Arguments&... arguments) {
  return send<Reply>(system, to, arguments...)();
}

template <class Reply>
actors::service_failure failure_of(const caf::expected<Reply>& reply) {
  REQUIRE_FALSE(static_cast<bool>(reply));
  std::optional<actors::service_failure> failure = actors::failure_in(reply.error());
  REQUIRE(failure);
  return *failure;
}

template <class Reply>
Reply value_of(const caf::expected<Reply>& reply) {
  if (!reply)
    FAIL(text(actors::failure_in(reply.error()).value_or(actors::service_failure{}).message));
  return *reply;
}

} // namespace support
