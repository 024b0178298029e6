#pragma once

#include <functional>
#include <memory>

namespace actors::detail {

/// Another library may meet a mismatch by aborting or crashing. For as long as the result lives,
/// `delay` runs in the signal's handler first, and the earlier handler after it. A crash outside
/// that library's calls is not delayed. A process has one such delay at most; a further one is
/// null.
std::shared_ptr<void> delay_crashes(std::function<void()> delay);

} // namespace actors::detail
