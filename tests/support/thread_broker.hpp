#pragma once

#include "cluster/connection_table.hpp"

namespace actors::detail {

/// A broker without CAF: a thread that polls the sockets.
std::unique_ptr<control_broker> start_thread_broker(connection_table& connections,
                                                    internal_failure& failure);

} // namespace actors::detail
