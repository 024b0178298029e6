// A program that lets a verdict escape from main.

#include <actors/actors.hpp>

#include <sys/resource.h>

int main() {
  rlimit no_core_file{0, 0};
  setrlimit(RLIMIT_CORE, &no_core_file);
  actors::options options;
  options.ranks = 3;
  actors::run(options, [](actors::rank_context& self) {
    self.world().barrier(self.world().rank() == 1 ? "odd" : "");
  });
}
