#pragma once

#include "cli/settings.hpp"

#include <actors/rank_context.hpp>

#include <string>

namespace fit {

/// One rank's work, from reading its share to the text of the report.
std::string run_rank(actors::rank_context& self, const settings& chosen);

} // namespace fit
