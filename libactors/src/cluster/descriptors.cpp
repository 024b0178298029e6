#include "cluster/descriptors.hpp"

#include "transport/descriptor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include <fcntl.h>
#include <sys/resource.h>

namespace actors::detail {

// Each takes the lowest free number, so none can replace what another thread has just opened.
void reserve_standard_descriptors() {
  for (;;) {
    descriptor placeholder{open("/", O_PATH | O_CLOEXEC)};
    if (!placeholder || placeholder.get() > STDERR_FILENO)
      return;
    placeholder.release();
  }
}

descriptor_room descriptor_room::make(std::size_t wanted) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  std::error_code failure;
  std::filesystem::directory_iterator listing{"/proc/self/fd", failure};
  auto listed = static_cast<rlim_t>(std::distance(listing, {}));
  // The listing holds one itself.
  rlim_t used =
      failure == std::errc::too_many_files_open ? files.rlim_cur : std::max<rlim_t>(listed, 1) - 1;
  if (rlimit raised{std::min<rlim_t>(used + wanted, files.rlim_max), files.rlim_max};
      raised.rlim_cur > files.rlim_cur && setrlimit(RLIMIT_NOFILE, &raised) == 0)
    files = raised;
  return {.free = files.rlim_cur - std::min(used, files.rlim_cur), .limit = files.rlim_cur};
}

std::string descriptor_room::shortage(std::size_t needed) const {
  if (free >= needed)
    return {};
  return fmt::format("too many open files: it needs {} more descriptors, and its limit of {} "
                     "leaves it {}; raise ulimit -n",
                     needed, limit, free);
}

} // namespace actors::detail
