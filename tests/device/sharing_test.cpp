// Which ranks divide a GPU's budget, in jobs that span processes. The processes are threads.

#include "device/cuda/entry_points.hpp"
#include "device/gpu_jobs.hpp"
#include "simulator/simulator.hpp"
#include "support/environment.hpp"
#include "support/placements.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace sharing {
namespace {

using namespace support;

constexpr std::uint64_t whole_budget = 12U << 20U;

struct process {
  const char* device;
  int ranks = 1;
  const char* host = "near";
  /// Under `one_instance_each`, the MIG instance that it sees.
  char instance = 0;
};

thread_local char seen_instance = 0;

/// Makes the UUID of GPU 0, and nothing else about it, depend on the process that asks.
class one_instance_each {
public:
  one_instance_each() {
    simulated = std::exchange(actors::detail::cuda().cudaGetDeviceProperties,
                              [](cudaDeviceProp* properties, int gpu) {
                                cudaError_t code = simulated(properties, gpu);
                                properties->uuid.bytes[15] = seen_instance;
                                return code;
                              });
  }

  one_instance_each(const one_instance_each&) = delete;
  one_instance_each& operator=(const one_instance_each&) = delete;
  ~one_instance_each() { actors::detail::cuda().cudaGetDeviceProperties = simulated; }

private:
  static inline decltype(&cudaGetDeviceProperties) simulated = nullptr;
};

void run_job(const std::vector<process>& all, const rank_body& body) {
  actors::options common;
  common.device_memory = actors::budget::bytes(whole_budget);
  common.transport = actors::transport_kind::mailbox;
  std::vector<int> sizes(all.size());
  std::ranges::transform(all, sizes.begin(), &process::ranks);
  std::vector<actors::options> tickets = tickets_for(common, sizes);
  for (std::size_t at = 0; at < all.size(); ++at) {
    tickets[at].device = actors::device_choice::parse(all[at].device);
    tickets[at].ticket.value().host = all[at].host;
  }
  auto play = [&](const actors::options& own) {
    char instance = all[own.ticket.value().process].instance;
    seen_instance = instance;
    actors::run(own, [&](actors::rank_context& self) {
      seen_instance = instance;
      body(self);
    });
  };
  for (const std::exception_ptr& thrown : in_each_process(tickets, play))
    if (thrown)
      std::rethrow_exception(thrown);
}

/// For each rank, among how many the budget of its GPU is divided; 0 for one on the CPU.
std::string sharers_in(const std::vector<process>& all) {
  std::string sharers;
  run_job(all, [&](actors::rank_context& self) {
    actors::device_context& device = self.device();
    std::uint64_t own =
        device.kind() == actors::device_kind::cpu ? 0 : whole_budget / device.usage().limit;
    std::vector<std::uint64_t> each = self.world().all_gather_value(own);
    if (self.world().rank() == 0)
      for (std::uint64_t count : each)
        sharers += (sharers.empty() ? "" : " ") + std::to_string(count);
  });
  return sharers;
}

TEST_CASE("processes that each choose a GPU of their own get its whole budget") {
  simulator::gpus gpus{{.gpus = 3}};
  CHECK(sharers_in({{"cuda:0"}, {"cuda:1"}, {"cuda:2"}}) == "1 1 1");
}

TEST_CASE("a GPU's budget is divided among the ranks that are dealt it, whatever their choices") {
  simulator::gpus gpus{{.gpus = 3}};
  CHECK(sharers_in({{"cuda:0"}, {"cuda:1"}, {"cuda:0"}}) == "2 1 2");
  // The local ranks 1 to 3 are dealt the GPUs 1, 2 and 1.
  CHECK(sharers_in({{"cuda:1"}, {"cuda:2,1", 3}}) == "3 3 1 3");
  CHECK(sharers_in({{"cuda", 2}, {"cuda", 2}}) == "2 1 1 2");
}

TEST_CASE("ranks on the CPU or on another host take no share of a GPU") {
  simulator::gpus gpus{{.gpus = 1}};
  CHECK(sharers_in({{"cuda"}, {"cpu", 2}, {"cuda"}}) == "2 0 0 2");
  CHECK(sharers_in({{"cuda"}, {"cuda", 1, "far"}, {"cuda"}}) == "2 1 2");
}

TEST_CASE("a process that has not listed its GPUs is taken to see all that this one sees") {
  simulator::gpus gpus{{.gpus = 2}};
  CHECK(sharers_in({{"cuda:0"}, {"auto"}}) == "1 1");
  CHECK(sharers_in({{"cuda:1"}, {"auto"}}) == "2 2");
}

TEST_CASE("instances of a GPU with one index and one bus id are told apart by their UUIDs") {
  simulator::gpus gpus{{.gpus = 1}};
  one_instance_each instances;
  scoped_variable visible{"CUDA_VISIBLE_DEVICES", "0"};
  CHECK(sharers_in({{.device = "auto", .instance = 1},
                    {.device = "auto", .instance = 2},
                    {.device = "auto", .instance = 1}}) == "2 1 2");
}

TEST_CASE(
    "a job on host memory lists its GPUs only if a launcher has chosen them, and takes none") {
  simulator::gpus gpus{{.gpus = 1}};
  auto meet = [](actors::rank_context& self) { self.world().barrier(); };
  unsetenv("CUDA_VISIBLE_DEVICES");
  run_job({{"auto"}, {"auto"}}, meet);
  scoped_variable visible{"CUDA_VISIBLE_DEVICES", "0"};
  run_job({{"auto", 2}}, meet);
  run_job({{"cpu"}, {"cpu"}}, meet);
  CHECK(gpus.calls("cudaGetDeviceCount") == 0);
  run_job({{"auto"}, {"auto"}}, meet);
  CHECK(gpus.calls("cudaGetDeviceCount") == 2);
  CHECK_FALSE(gpus.has_context(0));
}

} // namespace
} // namespace sharing
