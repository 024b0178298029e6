// A job of four processes, in which rank 1 runs out of what the argument names.

#include <actors/actors.hpp>

#include <cstdio>
#include <filesystem>
#include <fstream>

#include <sys/resource.h>
#include <unistd.h>

namespace {

void limit(decltype(RLIMIT_AS) resource, rlim_t most) {
  rlimit cap{most, most};
  setrlimit(resource, &cap);
}

void run_out_of_memory(const actors::communicator& world) {
  std::vector<std::vector<char>> parcels(world.size());
  if (world.rank() != 1)
    parcels[1].resize(150 << 20);
  world.barrier();
  if (world.rank() == 1) {
    rlim_t pages = 0;
    std::ifstream{"/proc/self/statm"} >> pages;
    limit(RLIMIT_AS, pages * getpagesize() + (20 << 20));
  }
  world.barrier();
  world.exchange(std::move(parcels));
}

// It takes no descriptor to make a link or to read one.
void await_link(const std::string& name) {
  for (char target = 0; readlink(name.c_str(), &target, 1) < 0;)
    usleep(1000);
}

// Ranks 1 and 3 have no connection for payloads yet.
void run_out_of_descriptors(const actors::communicator& world, bool is_called,
                            const std::string& sign) {
  std::array<int, 1> value{};
  if (world.rank() == 1) {
    limit(RLIMIT_NOFILE, STDERR_FILENO + 1);
    std::filesystem::create_symlink("ready", sign);
  }
  await_link(sign);
  if (world.rank() == (is_called ? 3 : 1))
    world.send(value, is_called ? 1 : 3);
  else
    await_link(sign + "-judged");
}

} // namespace

/// memory | calling FILE | called FILE
int main(int argc, char** argv) try {
  std::vector<std::string> arguments(argv + 1, argv + argc);
  actors::run({}, [&](actors::rank_context& self) {
    if (arguments.at(0) == "memory") {
      run_out_of_memory(self.world());
      return;
    }
    try {
      run_out_of_descriptors(self.world(), arguments[0] == "called", arguments.at(1));
    } catch (const actors::group_error&) {
      std::filesystem::create_symlink("judged", arguments[1] + "-judged");
      throw;
    }
  });
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
