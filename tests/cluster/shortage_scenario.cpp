// A job of three processes, in which rank 1 runs out of what the argument names.

#include <actors/actors.hpp>

#include <cstdio>
#include <fstream>

#include <sys/resource.h>
#include <unistd.h>

namespace {

void limit(decltype(RLIMIT_AS) resource, rlim_t most) {
  rlimit cap{most, most};
  setrlimit(resource, &cap);
}

void run_out_of_memory(const actors::communicator& world) {
  std::vector<std::vector<char>> parcels(3);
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

// No rank makes a call, and so a connection, before the sign is there. A link needs no descriptor.
void run_out_of_descriptors(const actors::communicator& world, bool is_called,
                            const std::string& sign) {
  int value = 0;
  if (world.rank() == 1) {
    int lowest_free = dup(STDIN_FILENO);
    close(lowest_free);
    limit(RLIMIT_NOFILE, lowest_free);
    symlink("ready", sign.c_str());
  }
  for (char target = 0; readlink(sign.c_str(), &target, 1) < 0;)
    usleep(1000);
  if (world.rank() == (is_called ? 0 : 1))
    world.send(std::span{&value, 1}, 1 - world.rank());
  else if (is_called && world.rank() == 1)
    for (char target = 0; readlink((sign + "-judged").c_str(), &target, 1) < 0;)
      usleep(1000);
  else
    world.recv(std::span{&value, 1}, 1);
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
      symlink("judged", (arguments[1] + "-judged").c_str());
      throw;
    }
  });
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
