#include "device/cores.hpp"

#include "device/control_groups.hpp"

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <limits>
#include <thread>

#include <sched.h>

namespace actors::detail {

std::vector<int> allowed_cores() {
  cpu_set_t allowed;
  bool is_known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
  int end =
      is_known ? CPU_SETSIZE : static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
  std::vector<int> cores;
  for (int core = 0; core < end; ++core)
    if (!is_known || CPU_ISSET(core, &allowed))
      cores.push_back(core);
  return cores;
}

// A group without a quota says "max" in version 2, and -1 in version 1.
std::optional<int> core_quota(const std::string& root) {
  std::optional<int> least;
  for (const control_group& group : control_groups("cpu", root)) {
    std::int64_t quota = 0;
    std::int64_t period = 0;
    if (group.is_version_2) {
      std::ifstream{group.folder + "/cpu.max"} >> quota >> period;
    } else {
      std::ifstream{group.folder + "/cpu.cfs_quota_us"} >> quota;
      std::ifstream{group.folder + "/cpu.cfs_period_us"} >> period;
    }
    if (quota > 0 && period > 0)
      least = static_cast<int>(std::min<std::int64_t>(
          (quota - 1) / period + 1, least.value_or(std::numeric_limits<int>::max())));
  }
  return least;
}

int usable_cores() {
  auto allowed = static_cast<int>(allowed_cores().size());
  return std::min(allowed, core_quota().value_or(allowed));
}

} // namespace actors::detail
