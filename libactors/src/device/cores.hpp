#pragma once

#include <optional>
#include <string>
#include <vector>

namespace actors::detail {

/// The cores that this process may run on; all, if the kernel has more than it can list.
std::vector<int> allowed_cores();

/// The least CPU quota of the control groups above this process, in cores and rounded up. Files are
/// read under `root`.
std::optional<int> core_quota(const std::string& root = "");

/// How many cores this process can keep busy.
int usable_cores();

} // namespace actors::detail
