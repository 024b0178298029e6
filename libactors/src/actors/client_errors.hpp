#pragma once

#include "service/failure.hpp"

#include <caf/error.hpp>

namespace actors::detail {

/// The error that a client gets.
caf::error error_for(service_failure failure);

/// The same for an exception or a `rejection`.
template <class Cause>
caf::error error_for(const Cause& cause) {
  return error_for(failure_for(cause));
}

/// Has an actor die of what it throws, with that as the reason, where CAF would print it.
template <class Self>
void die_of_exceptions(Self& self) {
  self.set_exception_handler([](std::exception_ptr& thrown) { return error_for(thrown); });
}

} // namespace actors::detail
