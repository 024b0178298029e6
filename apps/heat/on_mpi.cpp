// actors-heat's default pattern and kernel on MPI, for scripts/bench-heat. Each step is a pass over
// the whole block.
// Usage: mpirun -n RANKS heat-on-mpi WIDTH HEIGHT STEPS HALO, where HALO is a depth or "deep".

#include "block.hpp"

#include <mpi.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <string>

namespace {

using namespace heat;

constexpr double rate = 0.2;

extent share_of(std::size_t total, std::size_t rank, std::size_t ranks, std::size_t depth) {
  return {total, rank * (total / ranks) + std::min(rank, total % ranks),
          total / ranks + (rank < total % ranks ? 1 : 0), ranks > 1 ? depth : 1};
}

/// A neighbour, and the lines of the padded block that go to it and come from it.
struct side {
  int peer;
  std::size_t edge;
  std::size_t halo;
};

/// The neighbours along one axis, which are `stride` ranks away. Its lines are `pitch` cells apart.
std::vector<side> sides_of(const extent& own, int rank, int stride, std::size_t pitch) {
  std::vector<side> sides;
  if (own.first > 0)
    sides.push_back({rank - stride, own.halo * pitch, 0});
  if (own.first + own.length < own.total)
    sides.push_back({rank + stride, own.length * pitch, (own.halo + own.length) * pitch});
  return sides;
}

void exchange(std::vector<double>& cells, const std::vector<side>& sides, int count,
              MPI_Datatype type) {
  std::array<MPI_Request, 4> requests;
  std::array<MPI_Status, 4> statuses;
  int posted = 0;
  for (const side& each : sides) {
    MPI_Irecv(&cells[each.halo], count, type, each.peer, 0, MPI_COMM_WORLD, &requests[posted++]);
    MPI_Isend(&cells[each.edge], count, type, each.peer, 0, MPI_COMM_WORLD, &requests[posted++]);
  }
  if (posted > 0)
    MPI_Waitall(posted, requests.data(), statuses.data());
}

void time_steps(grid_size size, std::size_t steps, const std::string& halo) {
  int ranks = 0;
  int rank = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  grid_size mesh = arrange_ranks(size, ranks);
  std::size_t depth =
      halo == "deep" ? choose_depth(size, mesh, exchange_within_host) : std::stoul(halo);
  block own{share_of(size.height, rank / mesh.width, mesh.height, depth),
            share_of(size.width, rank % mesh.width, mesh.width, depth)};
  tile all = own.whole();
  std::size_t lines = own.rows.length + 2 * own.rows.halo;
  std::vector<double> now(lines * all.pitch);
  std::vector<double> next = now;
  own.draw(pattern::discs, &now[all.first], all.pitch);

  // Whole columns go first and whole rows second, which fills the corners too.
  std::vector<side> beside = sides_of(own.columns, rank, 1, 1);
  std::vector<side> above = sides_of(own.rows, rank, static_cast<int>(mesh.width), all.pitch);
  MPI_Datatype columns = MPI_DATATYPE_NULL;
  MPI_Type_vector(static_cast<int>(lines), static_cast<int>(own.columns.halo),
                  static_cast<int>(all.pitch), MPI_DOUBLE, &columns);
  MPI_Type_commit(&columns);

  MPI_Barrier(MPI_COMM_WORLD);
  double seconds = MPI_Wtime();
  for (std::size_t margin = 0; steps > 0; --steps) {
    if (margin == 0) {
      margin = std::min(depth, steps);
      exchange(now, beside, 1, columns);
      exchange(now, above, static_cast<int>(own.rows.halo * all.pitch), MPI_DOUBLE);
    }
    diffuse_on_cpu(now.data(), next.data(), own.grown(--margin), rate);
    now.swap(next);
  }
  seconds = MPI_Wtime() - seconds;
  MPI_Type_free(&columns);

  std::uint64_t checksum = own.checksum(&now[all.first], all.pitch);
  MPI_Allreduce(MPI_IN_PLACE, &checksum, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  if (rank == 0)
    std::printf("{\"checksum\": \"%016" PRIx64 "\", \"seconds\": %.9f}\n", checksum, seconds);
}

} // namespace

int main(int argc, char** argv) {
  if (argc != 5) {
    std::fputs("this program is started by scripts/bench-heat\n", stderr);
    return 2;
  }
  MPI_Init(&argc, &argv);
  time_steps({std::stoul(argv[1]), std::stoul(argv[2])}, std::stoul(argv[3]), argv[4]);
  MPI_Finalize();
}
