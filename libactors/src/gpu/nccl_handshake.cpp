#include "gpu/nccl_handshake.hpp"

#include "protocol/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <map>

#include <unistd.h>

namespace actors::detail {

namespace {

void refuse_shared_gpus(const std::vector<gpu_message::hello>& hellos,
                        gpu_message::welcome& reply) {
  std::map<std::pair<std::string, std::string>, std::vector<int>> by_gpu;
  for (std::size_t member = 0; member < hellos.size(); ++member)
    by_gpu[{hellos[member].host, hellos[member].pci_bus_id}].push_back(reply.members[member]);
  for (auto& [place, ranks] : by_gpu) {
    if (ranks.size() == 1)
      continue;
    std::ranges::sort(ranks);
    reply.culprits.insert(reply.culprits.end(), ranks.begin(), ranks.end());
    reply.refusal += fmt::format("{} share the GPU {}; ", rank_list(ranks), place.second);
  }
  if (!reply.culprits.empty())
    reply.refusal += "NCCL needs one for each rank (see the options ranks and device)";
}

void refuse_odd_versions(const std::vector<gpu_message::hello>& hellos,
                         gpu_message::welcome& reply) {
  std::map<int, std::vector<int>> by_version;
  for (std::size_t member = 0; member < hellos.size(); ++member)
    by_version[hellos[member].nccl_version].push_back(reply.members[member]);
  if (by_version.size() == 1)
    return;
  reply.refusal = "the ranks have loaded different versions of NCCL";
  for (auto& [version, ranks] : by_version) {
    std::ranges::sort(ranks);
    reply.refusal += fmt::format("; {} on {}", nccl_version_text(version), rank_list(ranks));
    if (2 * ranks.size() <= hellos.size())
      reply.culprits.insert(reply.culprits.end(), ranks.begin(), ranks.end());
  }
}

} // namespace

gpu_message::welcome welcome_for(const std::vector<gpu_message::hello>& hellos) {
  gpu_message::welcome reply{hellos.front().members};
  refuse_shared_gpus(hellos, reply);
  if (reply.culprits.empty())
    refuse_odd_versions(hellos, reply);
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
