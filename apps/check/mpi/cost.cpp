// Times some calls of MPI. Run it with and without `actors check`: the difference is the cost.

#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <numeric>
#include <vector>

namespace {

template <class Call>
void measure(const char* name, int rank, Call call) {
  constexpr int calls = 20'000;
  std::array<double, 11> rounds{};
  for (double& round : rounds) {
    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime();
    for (int done = 0; done < calls; ++done)
      call();
    MPI_Barrier(MPI_COMM_WORLD);
    round = (MPI_Wtime() - start) / calls;
  }
  std::ranges::sort(rounds);
  if (rank == 0)
    std::printf("%-16s %7.3f us\n", name, rounds[rounds.size() / 2] * 1e6);
}

} // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm world = MPI_COMM_WORLD;
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(world, &rank);
  MPI_Comm_size(world, &size);
  std::vector<double> inputs(size);
  std::vector<double> outputs(size);
  double* in = inputs.data();
  double* out = outputs.data();
  std::vector<int> ones(size, 1);
  std::vector<int> places(size);
  std::iota(places.begin(), places.end(), 0);

  measure("MPI_Allreduce", rank, [&] { MPI_Allreduce(in, out, 1, MPI_DOUBLE, MPI_SUM, world); });
  measure("MPI_Barrier", rank, [&] { MPI_Barrier(world); });
  measure("MPI_Bcast", rank, [&] { MPI_Bcast(in, 1, MPI_DOUBLE, 0, world); });
  measure("MPI_Gather", rank, [&] { MPI_Gather(in, 1, MPI_DOUBLE, out, 1, MPI_DOUBLE, 0, world); });
  measure("MPI_Alltoallv", rank, [&] {
    MPI_Alltoallv(in, ones.data(), places.data(), MPI_DOUBLE, out, ones.data(), places.data(),
                  MPI_DOUBLE, world);
  });
  measure("MPI_Iallreduce", rank, [&] {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(in, out, 1, MPI_DOUBLE, MPI_SUM, world, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  });
  measure("MPI_Sendrecv", rank, [&] {
    MPI_Sendrecv(in, 1, MPI_DOUBLE, (rank + 1) % size, 0, out, 1, MPI_DOUBLE,
                 (rank + size - 1) % size, 0, world, MPI_STATUS_IGNORE);
  });
  MPI_Finalize();
}
