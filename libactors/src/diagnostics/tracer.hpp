#pragma once

#include "cluster/cluster.hpp"
#include "collectives/observer.hpp"

#include <memory>

namespace actors::detail {

/// Writes every call to `path` in the Chrome trace format, as the job's other processes do. Throws
/// `usage_error` if the path is wrong. Any other trouble ends the trace, with a warning.
std::shared_ptr<observer> make_tracer(const std::string& path, const cluster& peers, log_sink log);

} // namespace actors::detail
