#pragma once

#include "supervision/supervisor.hpp"

namespace actors::detail {

/// Lets this user's `actors status` look into a job. It is null if that cannot be arranged.
std::unique_ptr<local_service> serve_status(const cluster& peers,
                                            std::function<void(status_request)> ask);

} // namespace actors::detail
