// An MPI program starts a job from its own communicator.

#include <actors/actors.hpp>
#include <actors/mpi.hpp>

#include <cstdio>

int main(int argc, char** argv) try {
  MPI_Init(&argc, &argv);
  actors::run(actors::with_mpi(MPI_COMM_WORLD), [](actors::rank_context& self) {
    actors::communicator& world = self.world();
    int total = world.all_reduce_value(world.rank(), actors::sum);
    if (world.rank() == 0)
      std::printf("%d ranks have the sum %d\n", world.size(), total);
  });
  MPI_Finalize();
} catch (const actors::error& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return MPI_Abort(MPI_COMM_WORLD, 1);
}
