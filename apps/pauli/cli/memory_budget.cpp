#include "cli/memory_budget.hpp"

#include "input/quantity.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <optional>
#include <string>

namespace pauli {

namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t unlimited = std::numeric_limits<std::uint64_t>::max();

/// The number after the word `key` in a file, or with no key the number that it starts with.
std::optional<std::uint64_t> number_in(const fs::path& path, std::string_view key = {}) {
  std::ifstream file{path};
  for (std::string word; word != key && file >> word;) {
  }
  std::uint64_t number = 0;
  return file >> number ? std::optional{number} : std::nullopt;
}

/// Where one version of control groups keeps its figures.
struct cgroup_files {
  const char* mount;
  const char* limit;
  const char* usage;
  const char* reclaimable;
};

constexpr cgroup_files version_1{"sys/fs/cgroup/memory", "memory.limit_in_bytes",
                                 "memory.usage_in_bytes", "total_inactive_file"};
constexpr cgroup_files version_2{"sys/fs/cgroup", "memory.max", "memory.current", "inactive_file"};

/// The least room in `group` and the groups above it. Idle page cache counts as room.
std::uint64_t room_in(const fs::path& root, const cgroup_files& files, fs::path group) {
  std::uint64_t room = unlimited;
  for (group = group.relative_path();; group = group.parent_path()) {
    fs::path folder = root / files.mount / group;
    if (std::optional<std::uint64_t> limit = number_in(folder / files.limit)) {
      std::uint64_t used = number_in(folder / files.usage).value_or(0);
      used -= std::min(used, number_in(folder / "memory.stat", files.reclaimable).value_or(0));
      room = std::min(room, *limit - std::min(*limit, used));
    }
    if (group.empty())
      return room;
  }
}

} // namespace

void* memory_budget::do_allocate(std::size_t bytes, std::size_t alignment) {
  std::uint64_t share = host_bytes_ / ranks_;
  if (bytes > share - used_)
    throw budget_error{fmt::format(
        "the terms do not fit in the memory budget of {}{}; raise --cutoff or --host-memory, or "
        "set --max-terms",
        format_size(host_bytes_),
        ranks_ > 1 ? fmt::format(" ({} for each of {} ranks)", format_size(share), ranks_) : "")};
  void* block = std::pmr::new_delete_resource()->allocate(bytes, alignment);
  used_ += bytes;
  peak_ = std::max(peak_, used_);
  return block;
}

void memory_budget::do_deallocate(void* block, std::size_t bytes, std::size_t alignment) {
  std::pmr::new_delete_resource()->deallocate(block, bytes, alignment);
  used_ -= bytes;
}

std::uint64_t available_memory(const fs::path& root) {
  std::optional<std::uint64_t> kibibytes = number_in(root / "proc/meminfo", "MemAvailable:");
  std::uint64_t room = kibibytes ? *kibibytes * 1024 : unlimited;
  std::ifstream groups{root / "proc/self/cgroup"};
  std::string id;
  std::string controllers;
  std::string group;
  while (getline(groups, id, ':') && getline(groups, controllers, ':') && getline(groups, group)) {
    if (controllers.empty())
      room = std::min(room, room_in(root, version_2, group));
    else if (controllers.find("memory") != std::string::npos)
      room = std::min(room, room_in(root, version_1, group));
  }
  return room;
}

} // namespace pauli
