#pragma once

#include <string>

namespace actors::detail {

/// Such as `signal 9 (SIGKILL)`, or just `signal 40` for one that has no name.
std::string signal_text(int signal);

} // namespace actors::detail
