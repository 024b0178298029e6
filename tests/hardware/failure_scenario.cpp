// One rank of a job does harm, and every process checks the verdict. ACTORS_DEVICE says where the
// buffers are. The launcher ends with status 0 if all was as expected.
//
//   actors run -n 3 failure-scenario NAME CULPRIT [MILLISECONDS_UNTIL_THE_KILL]

#include "faulty_kernels.hpp"

#include <actors/actors.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <thread>

#include <unistd.h>

namespace {

using namespace std::chrono_literals;

using actors::fault;
using actors::rank_context;
using std::chrono::steady_clock;

constexpr std::size_t small_count = 256;
/// Enough for a call between processes to outlast the wait for the kill.
constexpr std::size_t large_count = std::size_t{8} << 20U;

struct scenario {
  std::string name;
  int culprit = 0;
  std::chrono::milliseconds kill_after{};

  /// Whether the kill is meant for a call that is under way, and not for NCCL's first steps.
  bool is_in_call() const { return name == "kill-in-call" || name == "kill-in-graph"; }
};

/// The scenario could not take place.
struct skipped : std::runtime_error {
  using std::runtime_error::runtime_error;
};

double seconds_since(steady_clock::time_point start) {
  return std::chrono::duration<double>{steady_clock::now() - start}.count();
}

actors::options with_timeout(std::chrono::duration<double> timeout) {
  actors::options options;
  options.timeout = timeout;
  return options;
}

void require_verdict(const actors::group_error& error, fault kind, int culprit) {
  if (error.kind() != kind || error.suspects() != std::vector{culprit})
    throw std::runtime_error{fmt::format("expected {} of rank {}, but got {} of ranks [{}]: {}",
                                         to_string(kind), culprit, to_string(error.kind()),
                                         fmt::join(error.suspects(), ", "), error.what())};
}

void require_right_sum(rank_context& self, const actors::communicator& group) {
  int expected = 0;
  for (int rank = 0; rank < group.size(); ++rank)
    expected += group.world_rank(rank) + 1;
  actors::buffer data = self.device().full({small_count}, self.world().rank() + 1);
  group.all_reduce(data.as<int>(), actors::sum, "right sum");
  if (self.device().to_host<int>(data) != std::vector(small_count, expected))
    throw std::runtime_error{fmt::format("the sum on {} ranks is wrong", group.size())};
}

/// Runs `harm` once the ranks are connected, and requires that the job ends in that verdict.
template <class Harm>
void expect_verdict(fault kind, int culprit, const actors::options& options, const Harm& harm) {
  steady_clock::time_point began = steady_clock::now();
  try {
    actors::run(options, [&](rank_context& self) {
      actors::buffer data;
      {
        actors::phase start = self.long_phase();
        require_right_sum(self, self.world());
        data = self.device().full({small_count}, 1);
        self.device().synchronize();
        self.world().barrier("connected");
      }
      began = steady_clock::now();
      harm(self, data, self.world().rank() == culprit);
      self.device().synchronize();
      self.world().barrier("unharmed");
    });
  } catch (const actors::group_error& error) {
    require_verdict(error, kind, culprit);
    fmt::print("the job ended on {} after {:.2f} s\n", to_string(kind), seconds_since(began));
    return;
  }
  throw std::runtime_error{"the job ended with no verdict"};
}

/// The launcher's status is that of the last job, so a healthy one follows an expected verdict.
void end_well() {
  actors::options options = with_timeout(10s);
  options.device = actors::device_choice::cpu();
  actors::run(options, [](rank_context& self) { require_right_sum(self, self.world()); });
}

void mismatch(const scenario& asked) {
  expect_verdict(fault::mismatch, asked.culprit, with_timeout(10s),
                 [](rank_context& self, const actors::buffer& data, bool is_culprit) {
                   actors::buffer part = data.slice(0, is_culprit ? small_count / 2 : small_count);
                   self.world().all_reduce(part.as<int>(), actors::sum);
                 });
}

void deadlock(const scenario& asked) {
  expect_verdict(fault::deadlock, asked.culprit, with_timeout(10s),
                 [](rank_context& self, const actors::buffer& data, bool is_culprit) {
                   std::array order{self.world().duplicate("first"),
                                    self.world().duplicate("second")};
                   if (is_culprit)
                     std::ranges::reverse(order);
                   for (const actors::communicator& each : order)
                     each.all_reduce(data.as<int>(), actors::sum);
                 });
}

#ifdef ACTORS_TEST_HAS_KERNELS

/// In a job of its own, since making CUDA's contexts may take longer than a short time-out.
void load_kernels() {
  std::vector<bool> has_gpu = actors::run(with_timeout(10s), [](rank_context& self) {
    bool is_on_gpu = self.device().kind() == actors::device_kind::cuda;
    if (is_on_gpu)
      faulty_kernels::load();
    self.world().barrier("loaded");
    return is_on_gpu;
  });
  if (!has_gpu.front())
    throw skipped{"it needs a GPU"};
}

void faulty_kernel(const scenario& asked) {
  load_kernels();
  bool is_stuck = asked.name == "stuck-kernel";
  expect_verdict(fault::failed, asked.culprit, with_timeout(is_stuck ? 1500ms : 10s),
                 [&](rank_context& self, const actors::buffer& data, bool is_culprit) {
                   if (is_culprit && is_stuck)
                     faulty_kernels::launch_stuck(self.device().stream());
                   else if (is_culprit)
                     faulty_kernels::launch_assertion(self.device().stream());
                   self.world().all_reduce(data.as<int>(), actors::sum);
                 });
  if (is_stuck)
    faulty_kernels::release_stuck();
}

#else

void faulty_kernel(const scenario& /*asked*/) {
  throw skipped{"it needs a build with nvcc"};
}

#endif

/// From a thread of its own, since the body may be inside NCCL by then.
void kill_this_process_after(std::chrono::milliseconds delay) {
  std::thread{[delay] {
    std::this_thread::sleep_for(delay);
    kill(getpid(), SIGKILL);
  }}.detach();
}

/// Repeats the scenario's call until the culprit is lost. Returns how many calls were complete.
int call_until_lost(rank_context& self, const scenario& asked) {
  const actors::communicator& world = self.world();
  std::size_t count = asked.is_in_call() ? large_count : small_count;
  actors::buffer data = self.device().full({count}, 0);
  actors::buffer received = self.device().full({small_count}, 0);
  actors::device_graph graph;
  if (asked.name == "kill-in-graph")
    graph = actors::capture(world, [&] { world.all_reduce(data.as<int>(), actors::sum); });
  auto call = [&] {
    if (graph)
      graph.launch();
    else if (asked.name == "kill-in-connection")
      world.send_recv(data.as<int>(), (world.rank() + 1) % world.size(), received.as<int>(),
                      (world.rank() + world.size() - 1) % world.size());
    else
      world.all_reduce(data.as<int>(), actors::sum);
    self.device().synchronize();
  };
  if (asked.name != "kill-in-start")
    require_right_sum(self, world);
  if (asked.is_in_call())
    call();
  self.device().synchronize();

  int complete = 0;
  steady_clock::time_point began = steady_clock::now();
  try {
    // The ranks leave this together, so they agree on the call well before the kill.
    world.barrier("ready");
    began = steady_clock::now();
    if (world.rank() == asked.culprit)
      kill_this_process_after(asked.kill_after);
    for (;; ++complete)
      call();
  } catch (const actors::group_error& error) {
    require_verdict(error, fault::lost, asked.culprit);
    fmt::print("rank {}: lost rank {} in call {}, after {:.2f} s\n", world.rank(), asked.culprit,
               complete + 1, seconds_since(began));
  }
  return complete;
}

void kill_and_recover(const scenario& asked) {
  std::vector<bool> has_missed = actors::run(with_timeout(10s), [&](rank_context& self) {
    int complete = call_until_lost(self, asked);
    steady_clock::time_point lost_at = steady_clock::now();
    actors::communicator survivors = self.world().shrink("survivors");
    if (survivors.size() != self.world().size() - 1)
      throw std::runtime_error{fmt::format("{} ranks are left", survivors.size())};
    require_right_sum(self, survivors);
    fmt::print("rank {}: a right sum {:.2f} s later\n", self.world().rank(),
               seconds_since(lost_at));
    // Only NCCL's first call starts or connects.
    return survivors.all_reduce_value(complete, actors::min) > 0 && !asked.is_in_call() &&
           self.device().kind() == actors::device_kind::cuda;
  });
  if (has_missed.empty())
    throw std::runtime_error{"the job recovered without this process"};
  if (has_missed.front())
    throw skipped{"the job recovered, but the kill came after the first call"};
}

void play(const scenario& asked) {
  if (asked.is_in_call() || asked.name == "kill-in-start" || asked.name == "kill-in-connection")
    return kill_and_recover(asked);
  if (asked.name == "mismatch")
    mismatch(asked);
  else if (asked.name == "deadlock")
    deadlock(asked);
  else if (asked.name == "stuck-kernel" || asked.name == "device-assertion")
    faulty_kernel(asked);
  else
    throw std::runtime_error{"there is no scenario " + asked.name};
  end_well();
}

} // namespace

int main(int argc, char** argv) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  try {
    if (argc < 3 || std::getenv("ACTORS_PROCESS") == nullptr)
      throw std::runtime_error{"use: actors run -n 3 failure-scenario NAME CULPRIT [MILLISECONDS]"};
    play({argv[1], std::stoi(argv[2]),
          std::chrono::milliseconds{argc > 3 ? std::stoi(argv[3]) : 0}});
    return 0;
  } catch (const skipped& reason) {
    std::printf("SKIPPED: %s\n", reason.what());
    return ACTORS_TEST_SKIP_STATUS;
  } catch (const std::exception& failure) {
    std::printf("FAILED: %s\n", failure.what());
    return 1;
  }
}
