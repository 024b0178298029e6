#include "gpu/link_handshake.hpp"

#include "protocol/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <map>

#include <unistd.h>

namespace actors::detail {

namespace {

using hello = gpu_message::hello;

/// The first that tells the MIG instances of one card apart.
constexpr int nccl_with_uuids = 23007;

void find_missing_nccl(const std::vector<hello>& hellos, gpu_message::welcome& reply) {
  std::string absence;
  for (std::size_t member = 0; member < hellos.size(); ++member) {
    if (hellos[member].nccl_absence.empty())
      continue;
    reply.culprits.push_back(reply.members[member]);
    absence = hellos[member].nccl_absence;
  }
  std::ranges::sort(reply.culprits);
  if (!reply.culprits.empty())
    reply.obstacle = fmt::format("{}, on {}", absence, rank_list(reply.culprits));
}

void find_shared_gpus(const std::vector<hello>& hellos, gpu_message::welcome& reply) {
  std::map<std::pair<std::string, std::string>, std::vector<int>> by_gpu;
  std::map<int, std::string> bus_of;
  for (std::size_t member = 0; member < hellos.size(); ++member) {
    const hello& said = hellos[member];
    by_gpu[{said.host, said.nccl_version < nccl_with_uuids ? said.pci_bus_id : said.uuid}]
        .push_back(reply.members[member]);
    bus_of[reply.members[member]] = said.pci_bus_id;
  }
  for (auto& [place, ranks] : by_gpu) {
    if (ranks.size() == 1)
      continue;
    std::ranges::sort(ranks);
    reply.culprits.insert(reply.culprits.end(), ranks.begin(), ranks.end());
    reply.obstacle += fmt::format("{} share the GPU {}; ", rank_list(ranks), bus_of[ranks[0]]);
  }
  if (!reply.culprits.empty())
    reply.obstacle += "NCCL needs one for each rank (see the options ranks and device)";
}

void find_odd_versions(const std::vector<hello>& hellos, gpu_message::welcome& reply) {
  std::map<int, std::vector<int>> by_version;
  for (std::size_t member = 0; member < hellos.size(); ++member)
    by_version[hellos[member].nccl_version].push_back(reply.members[member]);
  if (by_version.size() == 1)
    return;
  reply.obstacle = "the ranks have loaded different versions of NCCL";
  for (auto& [version, ranks] : by_version) {
    std::ranges::sort(ranks);
    reply.obstacle += fmt::format("; {} on {}", nccl_version_text(version), rank_list(ranks));
    if (2 * ranks.size() <= hellos.size())
      reply.culprits.insert(reply.culprits.end(), ranks.begin(), ranks.end());
  }
}

} // namespace

gpu_message::welcome welcome_for(const std::vector<gpu_message::hello>& hellos) {
  gpu_message::welcome reply{hellos.front().members};
  find_missing_nccl(hellos, reply);
  if (reply.obstacle.empty())
    find_shared_gpus(hellos, reply);
  if (reply.obstacle.empty())
    find_odd_versions(hellos, reply);
  else if (std::ranges::all_of(hellos, &hello::allows_staging))
    reply.culprits.clear();
  std::ranges::sort(reply.culprits);
  return reply;
}

std::string host_identity() {
  if (const char* chosen = std::getenv("NCCL_HOSTID"))
    return chosen;
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  std::string boot;
  std::ifstream{"/proc/sys/kernel/random/boot_id"} >> boot;
  return name.data() + boot;
}

std::string nccl_version_text(int code) {
  int scale = code < 10000 ? 1000 : 10000;
  return fmt::format("{}.{}.{}", code / scale, code % scale / 100, code % 100);
}

} // namespace actors::detail
