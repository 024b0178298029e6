#include "device/control_groups.hpp"

#include <fstream>

namespace actors::detail {

// Each line is "number:controllers:path", and version 2 lists no controllers.
std::vector<control_group> control_groups(const std::string& controller, const std::string& root) {
  std::vector<control_group> groups;
  std::ifstream table{root + "/proc/self/cgroup"};
  for (std::string line; std::getline(table, line);) {
    std::size_t first = line.find(':');
    std::size_t second = line.find(':', first + 1);
    if (second == std::string::npos)
      continue;
    std::string listed = "," + line.substr(first + 1, second - first - 1) + ",";
    bool is_version_2 = second == first + 1;
    if (!is_version_2 && listed.find("," + controller + ",") == std::string::npos)
      continue;
    std::string mount = root + "/sys/fs/cgroup" + (is_version_2 ? "" : "/" + controller);
    for (std::string path = line.substr(second + 1);; path.resize(path.rfind('/'))) {
      groups.push_back({mount + path, is_version_2});
      if (!path.starts_with('/'))
        break;
    }
  }
  return groups;
}

} // namespace actors::detail
