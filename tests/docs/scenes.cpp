// The mistakes whose reports the manual shows: scenes NAME. Each #line gives a call the place that
// it has there.

#include <actors/actors.hpp>

#include <csignal>
#include <cstdio>
#include <future>
#include <map>
#include <thread>

#include <unistd.h>

// A report names functions and types as they are qualified.
// NOLINTBEGIN(misc-use-internal-linkage)

using actors::communicator;

struct visit {
  std::int64_t vertex = 0;
};

/// Set to let a rank go on that computes for too long.
std::atomic<bool> is_released;

/// The same for one whose stack is shown, which must hold no function of the standard library.
volatile bool is_refining = false;

double global_sum(const communicator& world, std::size_t count) {
  std::vector<double> terms(count);
#line 6 "solver.cpp"
  world.all_reduce(terms, actors::sum);
  return terms[0];
}

void log_norms(const communicator& world, std::size_t count) {
#line 7 "solver.cpp"
  global_sum(world, count);
}

void solve(const communicator& world) {
#line 8 "solver.cpp"
  global_sum(world, 1);
}

// clang-format off
#line 5 "mesh.cpp"
void refine_mesh() { for (is_refining = true; is_refining;) {} }
#line 6 "halo.cpp"
void update_ghosts(volatile int* ghosts) { *ghosts = 0; }
// clang-format on

void step(const communicator& world) {
  std::vector<float> gradients(1024);
#line 35 "train.cpp"
  world.all_reduce(gradients, actors::sum, "gradients");
}

/// Makes `steps` calls, and then one more on all ranks but `odd`. Returns true on that one.
bool falls_out(const communicator& world, int odd, int steps) {
  for (int done = 0; done < steps + (world.rank() != odd ? 1 : 0); ++done)
    step(world);
  return world.rank() == odd;
}

void depart(actors::rank_context& self) {
  falls_out(self.world(), 1, 10);
}

void fail(actors::rank_context& self) {
  if (falls_out(self.world(), 3, 1))
    throw std::runtime_error{"cannot open shard-3.bin"};
}

void stall(actors::rank_context& self) {
  try {
    if (falls_out(self.world(), 2, 5))
      is_released.wait(false);
  } catch (const actors::group_error&) {
    is_released = true;
    is_released.notify_all();
    throw;
  }
}

/// Returns the job's status once it holds `wanted` and all ranks answer.
std::string status_with(std::string_view wanted,
                        std::string (*ask)(std::optional<int>) = actors::job_status) {
  std::string status;
  while (status.find(wanted) == std::string::npos ||
         status.find("does not answer") != std::string::npos)
    status = ask(getppid());
  return status;
}

void die(actors::rank_context& self) {
  if (falls_out(self.world(), 2, 1) && !status_with("ranks 0-1, 3  waiting").empty())
    raise(SIGKILL);
}

void poll_in_vain(actors::rank_context& self) {
  std::array<int, 1> word{};
#line 12 "poll.cpp"
  actors::request arrival = self.world().async().recv(word, 1 - self.world().rank());
  while (!arrival.test()) {
  }
}

void skip_a_call(actors::rank_context& self) {
  communicator& world = self.world();
  std::vector<float> weights(1024);
#line 16 "train.cpp"
  world.broadcast(weights, 0, "weights");
  // One barrier too few.
  if (world.rank() != 2)
    world.barrier();
  world.barrier();
  world.all_reduce(weights, actors::sum);
}

void leave_messages(actors::rank_context& self) {
  communicator& world = self.world();
#line 5 "search.cpp"
  actors::inbox<visit> inbox{world, "search"};
  inbox.on([](visit /*found*/) {});
  for (int sent = 0; world.rank() == 0 && sent < 5; ++sent)
    inbox.send(2, visit{});
  if (world.rank() != 2)
#line 7 "search.cpp"
    inbox.until_quiet();
  world.barrier();
}

void reshard(actors::rank_context& self) {
  actors::mesh grid{self.world(), {{"y"}, {"x"}}};
  actors::buffer_shape shape =
      self.world().rank() == 2 ? actors::buffer_shape{6, 4} : actors::buffer_shape{4, 6};
  actors::sharded_array array{self.device(), grid, actors::element_kind::f32, shape, {{"y", "x"}}};
#line 40 "train.cpp"
  (void)array.reshard({{"y", actors::replicated}});
}

void overspend(actors::rank_context& self) {
  if (self.world().rank() != 0)
    return;
  actors::buffer first = self.device().allocate<std::uint8_t>({800});
  actors::buffer second = self.device().allocate<std::uint8_t>({225});
}

// NOLINTEND(misc-use-internal-linkage)

int main(int argc, char** argv) try {
  std::string scene = argc == 2 ? argv[1] : "";
  // These show stacks, which begin in a body.
  auto with_stacks = [&](actors::rank_context& self) {
    communicator& world = self.world();
    if (scene == "wrapped" || scene == "extra") {
      if (world.rank() == 2)
#line 11 "solver.cpp"
        log_norms(world, scene == "wrapped" ? 2 : 1);
      solve(world);
      world.barrier();
    } else if (scene == "crash") {
#line 9 "halo.cpp"
      communicator row = world.split(world.rank() / 2, world.rank(), "row");
#line 11 "halo.cpp"
      row.barrier("edges");
      update_ghosts(world.rank() == 2 ? nullptr : &argc);
      world.barrier();
    } else {
      std::future<void> watcher;
      if (scene == "status" && world.rank() == 2)
        watcher = std::async(std::launch::async, [] {
          while (!is_refining)
            std::this_thread::yield();
          status_with("ranks 0-1  waiting");
          std::puts(status_with("processes:", actors::job_stacks).c_str());
          is_refining = false;
        });
      try {
        if (world.rank() == 2)
#line 8 "mesh.cpp"
          refine_mesh();
        world.barrier();
      } catch (const actors::group_error&) {
        is_refining = false;
        throw;
      }
    }
  };
  const std::map<std::string, void (*)(actors::rank_context&)> plain{{"departed", depart},
                                                                     {"failed", fail},
                                                                     {"late", stall},
                                                                     {"killed", die},
                                                                     {"polling", poll_in_vain},
                                                                     {"skipped", skip_a_call},
                                                                     {"messages", leave_messages},
                                                                     {"reshard", reshard},
                                                                     {"budget", overspend}};
  if (auto found = plain.find(scene); found != plain.end())
    actors::run({}, found->second);
  else
    actors::run({}, with_stacks);
} catch (const std::exception& problem) {
  std::puts(problem.what());
}
