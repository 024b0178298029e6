#pragma once

#include "actors/detail/assignment.hpp"

#include <caf/error.hpp>

namespace actors::detail {

/// The error that a client gets for a verdict, a `refusal` or any other exception.
caf::error error_for(const std::exception_ptr& thrown);

caf::error error_for(rejection why);

} // namespace actors::detail
