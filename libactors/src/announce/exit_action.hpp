#pragma once

#include <functional>
#include <memory>

namespace actors::detail {

/// For as long as the result lives, `exit` calls `action` with its status.
std::shared_ptr<const void> act_on_exit(std::function<void(int status)> action);

} // namespace actors::detail
