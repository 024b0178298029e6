#pragma once

#include <memory>

namespace actors::detail {

/// While any holder of the result lives, the process reports a crash on standard error before it
/// dies of it, and a running rank can be asked for its stack. A signal that the program handles or
/// ignores is left alone. Throws if a thread cannot start.
std::shared_ptr<void> install_signal_handlers();

} // namespace actors::detail
