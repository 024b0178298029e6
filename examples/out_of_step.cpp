// Rank 2 reduces a value for its log, and the others do not. MPI would hang or mix up the data.

#include <actors/actors.hpp>

#include <cstdio>
#include <vector>

int main() {
  actors::options options;
  options.ranks = 4;
  try {
    actors::run(options, [](actors::rank_context& self) {
      actors::communicator& world = self.world();
      std::vector<double> gradients(1024, 0.5);
      world.barrier();
      if (world.rank() == 2)
        std::printf("loss %g\n", world.all_reduce_value(0.25, actors::sum, "loss"));
      world.all_reduce(gradients, actors::sum, "gradients");
    });
  } catch (const actors::group_error& error) {
    std::puts(error.what());
  }
}
