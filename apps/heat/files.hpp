#pragma once

// Each of these throws an error that names the path and the cause.

#include "common/file.hpp"

#include <functional>

namespace heat {

/// Throws if `path` plainly could not be written, so that a run fails before its work, not after.
void require_writable(const std::string& path);

/// Has `write` fill `path`.part, and renames that once it is on the disk. So whenever the process
/// or the machine stops, `path` is whole: the old file or the new one. A symbolic link is followed.
void replace_file(const std::string& path, const std::function<void(std::FILE*)>& write);

} // namespace heat
