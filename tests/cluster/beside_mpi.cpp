// A program that uses MPI and jobs side by side, without `with_mpi`. Its arguments are its steps:
// `init`, `reduce` and `finalize` for MPI, and `run` for a job.

#include <actors/actors.hpp>

#include <mpi.h>

#include <cstdio>

int main(int argc, char** argv) try {
  for (const std::string& step : std::vector<std::string>(argv + 1, argv + argc)) {
    if (step == "init") {
      MPI_Init(nullptr, nullptr);
    } else if (step == "finalize") {
      MPI_Finalize();
    } else if (step == "reduce") {
      int count = 1;
      MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
      std::printf("MPI counts %d\n", count);
    } else {
      actors::run({}, [](actors::rank_context& self) {
        std::printf("the job counts %d\n", self.world().all_reduce_value(1, actors::sum));
      });
    }
    std::fflush(stdout);
  }
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
