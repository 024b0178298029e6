#pragma once

#include <string>
#include <vector>

namespace actors::detail {

/// A group whose limits apply to this process.
struct control_group {
  /// In a container it may not be visible, and then its files are simply missing.
  std::string folder;
  bool is_version_2 = false;
};

/// The groups that this process is in for `controller`, and all above them. Files are read under
/// `root`.
std::vector<control_group> control_groups(const std::string& controller, const std::string& root);

} // namespace actors::detail
