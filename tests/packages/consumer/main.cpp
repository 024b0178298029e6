#include <actors/actors.hpp>

#include <cstdio>

int main() {
  actors::options options;
  options.ranks = 3;
  try {
    actors::run(options, [](actors::rank_context& self) {
      if (self.world().all_reduce_value(self.world().rank(), actors::sum) == 3 &&
          self.world().rank() != 2)
        self.world().barrier();
    });
  } catch (const actors::group_error& error) {
    std::puts(error.what());
  }
}
