#pragma once

#include <functional>
#include <memory>

namespace actors::detail {

/// Another library may meet a mismatch by aborting or crashing. For as long as the result lives,
/// `delay` runs in the signal's handler first, and the earlier handler after it. A crash outside
/// that library's calls is not delayed. Only the latest of several delays runs.
std::shared_ptr<const void> delay_crashes(std::function<void()> delay);

} // namespace actors::detail
