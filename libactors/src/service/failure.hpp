#pragma once

#include "actors/detail/assignment.hpp"
#include "actors/service_error.hpp"

namespace actors::detail {

/// What a client is told of a verdict, a `refusal` or any other exception.
service_failure failure_for(const std::exception_ptr& thrown);

service_failure failure_for(rejection why);

/// The same for what is thrown while a message is encoded or decoded, or its reply is made. That
/// does the ranks no harm, so it is no verdict.
service_failure message_failure_for(const std::exception_ptr& thrown);

/// An exception for which `failure_for` gives `told`.
std::exception_ptr exception_for(service_failure told);

} // namespace actors::detail
