#pragma once

#include "collectives/observer.hpp"
#include "job/settings.hpp"
#include "protocol/placement.hpp"

#include <memory>

namespace actors::detail {

/// Writes every call to `job.trace` in the Chrome trace format. Throws if it cannot open that.
std::shared_ptr<observer> make_tracer(const settings& job, const placement& where);

} // namespace actors::detail
