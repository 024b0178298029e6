#pragma once

#include <algorithm>
#include <thread>
#include <vector>

#include <sched.h>

namespace actors::detail {

/// The cores that this process may run on; all, if the kernel has more than it can list.
inline std::vector<int> allowed_cores() {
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

} // namespace actors::detail
