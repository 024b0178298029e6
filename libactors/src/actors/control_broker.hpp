#pragma once

#include "cluster/connection_table.hpp"

namespace actors::detail {

/// Starts a CAF I/O broker for `connections`, in an actor system of its own. Nothing is published,
/// so none of CAF's own remote services can be reached.
std::unique_ptr<control_broker> start_caf_broker(connection_table& connections,
                                                 internal_failure& failure);

} // namespace actors::detail
