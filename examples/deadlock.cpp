// Rank 3 uses two communicators in the opposite order to the others. The cycle is proved at once.

#include <actors/actors.hpp>

#include <cstdio>

int main() {
  actors::options options;
  options.ranks = 4;
  try {
    actors::run(options, [](actors::rank_context& self) {
      actors::communicator tensors = self.world().duplicate("tensors");
      actors::communicator data = self.world().duplicate("data");
      if (self.world().rank() == 3)
        data.barrier();
      tensors.barrier();
      if (self.world().rank() != 3)
        data.barrier();
    });
  } catch (const actors::group_error& error) {
    std::puts(error.what());
  }
}
