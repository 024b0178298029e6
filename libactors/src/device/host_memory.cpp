#include "device/host_memory.hpp"

#include "device/control_groups.hpp"

#include <algorithm>
#include <fstream>
#include <limits>
#include <optional>

#include <unistd.h>

namespace actors::detail {

namespace {

/// The file names of one version of control groups.
struct group_files {
  const char* limit;
  const char* usage;
  const char* stat_prefix;
};

constexpr group_files version_1{"/memory.limit_in_bytes", "/memory.usage_in_bytes", "total_"};
constexpr group_files version_2{"/memory.max", "/memory.current", ""};

std::optional<std::uint64_t> read_number(const std::string& path) {
  std::uint64_t number = 0;
  if (std::ifstream{path} >> number)
    return number;
  return std::nullopt;
}

/// The number after `key` at the start of a line.
std::optional<std::uint64_t> read_field(const std::string& path, const std::string& key) {
  std::ifstream file{path};
  for (std::string word; file >> word;) {
    if (std::uint64_t number = 0; word == key && file >> number)
      return number;
    file.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  }
  return std::nullopt;
}

// A group's usage includes the page cache, which the kernel gives up under pressure.
void apply_group(memory_amount& amount, const control_group& group) {
  const group_files& files = group.is_version_2 ? version_2 : version_1;
  std::optional<std::uint64_t> limit = read_number(group.folder + files.limit);
  if (!limit)
    return;
  std::uint64_t used = read_number(group.folder + files.usage).value_or(0);
  for (const char* cache : {"inactive_file", "active_file"}) {
    std::string key = std::string{files.stat_prefix} + cache;
    used -= std::min(used, read_field(group.folder + "/memory.stat", key).value_or(0));
  }
  amount.total = std::min(amount.total, *limit);
  amount.available = std::min(amount.available, *limit - std::min(*limit, used));
}

} // namespace

memory_amount measure_host_memory(const std::string& root) {
  auto measure = [&](const std::string& key, int fallback) {
    if (std::optional<std::uint64_t> kibibytes = read_field(root + "/proc/meminfo", key))
      return *kibibytes * 1024;
    return static_cast<std::uint64_t>(sysconf(fallback) * sysconf(_SC_PAGESIZE));
  };
  memory_amount amount{measure("MemTotal:", _SC_PHYS_PAGES),
                       measure("MemAvailable:", _SC_AVPHYS_PAGES)};
  for (const control_group& group : control_groups("memory", root))
    apply_group(amount, group);
  return amount;
}

} // namespace actors::detail
