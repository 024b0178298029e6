#include "device/topology.hpp"

#include "actors/error.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <hwloc.h>

#include <algorithm>
#include <memory>
#include <system_error>

#include <sched.h>

namespace actors::detail {

namespace {

[[noreturn]] void fail_to_pin(std::string_view why) {
  throw error{
      fmt::format("the option pin is on, but {}: {}", why, std::generic_category().message(errno))};
}

using machine_topology = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;
using core_bitmap = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;

machine_topology topology_of(const std::vector<int>& allowed) {
  core_bitmap cores{hwloc_bitmap_alloc(), hwloc_bitmap_free};
  hwloc_topology_t made = nullptr;
  if (!cores || hwloc_topology_init(&made) != 0)
    fail_to_pin("hwloc cannot start");
  machine_topology topology{made, hwloc_topology_destroy};
  for (int core : allowed)
    hwloc_bitmap_set(cores.get(), static_cast<unsigned>(core));
  if (hwloc_topology_load(made) != 0 ||
      hwloc_topology_restrict(made, cores.get(), HWLOC_RESTRICT_FLAG_REMOVE_CPULESS) != 0)
    fail_to_pin("hwloc cannot describe this process's cores");
  return topology;
}

domain_path path_of(hwloc_obj_t core) {
  domain_path path;
  for (hwloc_obj_t part = core; part->parent != nullptr; part = part->parent) {
    // A cluster of cores within a third-level cache is no domain.
    if (part->type == HWLOC_OBJ_L3CACHE)
      path.clear();
    if (part->type == HWLOC_OBJ_L3CACHE || part->type == HWLOC_OBJ_GROUP ||
        part->type == HWLOC_OBJ_DIE || part->type == HWLOC_OBJ_PACKAGE)
      path.insert(path.begin(), static_cast<int>(part->logical_index));
  }
  return path;
}

} // namespace

std::vector<core_share> deal_cores(const std::vector<int>& allowed, int ranks) {
  machine_topology topology = topology_of(allowed);
  hwloc_obj_t whole = hwloc_get_root_obj(topology.get());
  std::vector<hwloc_cpuset_t> dealt(static_cast<std::size_t>(ranks));
  std::vector<core_bitmap> owners;
  owners.reserve(dealt.size());
  hwloc_distrib(topology.get(), &whole, 1, dealt.data(), static_cast<unsigned>(ranks), INT_MAX, 0);
  for (hwloc_cpuset_t each : dealt)
    owners.emplace_back(each, hwloc_bitmap_free);

  std::vector<core_share> shares;
  for (hwloc_cpuset_t each : dealt) {
    if (each == nullptr)
      throw std::bad_alloc{};
    core_share& share = shares.emplace_back();
    for (int core = hwloc_bitmap_first(each); core >= 0; core = hwloc_bitmap_next(each, core))
      share.cores.push_back(core);
    share.path = path_of(
        hwloc_get_pu_obj_by_os_index(topology.get(), static_cast<unsigned>(share.cores.front())));
  }
  return shares;
}

void pin_this_thread(const std::vector<int>& cores) {
  cpu_set_t wanted;
  CPU_ZERO(&wanted);
  for (int core : cores)
    CPU_SET(core, &wanted);
  if (sched_setaffinity(0, sizeof wanted, &wanted) != 0)
    fail_to_pin(fmt::format("the rank cannot keep to core {}", fmt::join(cores, ", ")));
}

} // namespace actors::detail
