#pragma once

#include "actors/options.hpp"
#include "collectives/observer.hpp"
#include "protocol/placement.hpp"

#include <memory>

namespace actors::detail {

/// Writes every call to `path` in the Chrome trace format. Throws if it cannot open that.
std::shared_ptr<observer> make_tracer(const std::string& path, const placement& where,
                                      log_sink log);

} // namespace actors::detail
