// actors-heat's default pattern and kernel on MPI, for scripts/bench-heat.
// Usage: mpirun -n RANKS heat-on-mpi WIDTH HEIGHT STEPS on|off, where the last is --overlap.

#include "block.hpp"

#include <mpi.h>

#include <algorithm>
#include <array>
#include <cinttypes>
#include <cstdio>
#include <string>

namespace {

using namespace heat;

constexpr double rate = 0.2;

std::pair<std::size_t, std::size_t> share_of(std::size_t length, std::size_t rank,
                                             std::size_t ranks) {
  return {rank * (length / ranks) + std::min(rank, length % ranks),
          length / ranks + (rank < length % ranks ? 1 : 0)};
}

class mpi_solver {
public:
  explicit mpi_solver(grid_size size) {
    int ranks = 0;
    int rank = 0;
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    grid_size mesh = arrange_ranks(size, ranks);
    auto [top, rows] = share_of(size.height, rank / mesh.width, mesh.height);
    auto [left, columns] = share_of(size.width, rank % mesh.width, mesh.width);
    own_ = {size, top, left, rows, columns};
    interior_ = own_.interior();
    rim_ = own_.rim();
    tile all = own_.whole();
    now_.resize((rows + 2) * all.pitch);
    next_ = now_;
    own_.draw(pattern::discs, &now_[all.first], all.pitch);

    MPI_Type_vector(static_cast<int>(rows), 1, static_cast<int>(all.pitch), MPI_DOUBLE, &column_);
    MPI_Type_commit(&column_);
    auto across = static_cast<int>(mesh.width);
    auto length = static_cast<int>(columns);
    std::size_t last_row = all.first + (rows - 1) * all.pitch;
    if (top > 0)
      sides_.push_back({rank - across, all.first, all.first - all.pitch, length, MPI_DOUBLE});
    if (top + rows < size.height)
      sides_.push_back({rank + across, last_row, last_row + all.pitch, length, MPI_DOUBLE});
    if (left > 0)
      sides_.push_back({rank - 1, all.first, all.first - 1, 1, column_});
    if (left + columns < size.width)
      sides_.push_back({rank + 1, all.first + columns - 1, all.first + columns, 1, column_});
  }

  mpi_solver(const mpi_solver&) = delete;
  mpi_solver& operator=(const mpi_solver&) = delete;
  ~mpi_solver() { MPI_Type_free(&column_); }

  void step(bool overlaps) {
    std::array<MPI_Request, 8> requests;
    std::array<MPI_Status, 8> statuses;
    int count = 0;
    for (const side& each : sides_) {
      MPI_Irecv(&now_[each.halo], each.count, each.type, each.peer, 0, MPI_COMM_WORLD,
                &requests[count++]);
      MPI_Isend(&now_[each.edge], each.count, each.type, each.peer, 0, MPI_COMM_WORLD,
                &requests[count++]);
    }
    if (overlaps)
      diffuse(interior_);
    MPI_Waitall(count, requests.data(), statuses.data());
    if (overlaps)
      std::ranges::for_each(rim_, [this](const tile& part) { diffuse(part); });
    else
      diffuse(own_.whole());
    now_.swap(next_);
  }

  std::uint64_t checksum() const {
    std::uint64_t sum = own_.checksum(&now_[own_.whole().first], own_.whole().pitch);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    return sum;
  }

private:
  struct side {
    int peer;
    std::size_t edge;
    std::size_t halo;
    int count;
    MPI_Datatype type;
  };

  void diffuse(const tile& part) { diffuse_on_cpu(now_.data(), next_.data(), part, rate); }

  block own_;
  MPI_Datatype column_ = MPI_DATATYPE_NULL;
  tile interior_;
  std::vector<tile> rim_;
  std::vector<side> sides_;
  std::vector<double> now_;
  std::vector<double> next_;
};

void time_steps(grid_size size, long steps, bool overlaps) {
  mpi_solver field{size};
  MPI_Barrier(MPI_COMM_WORLD);
  double seconds = MPI_Wtime();
  for (long step = 0; step < steps; ++step)
    field.step(overlaps);
  seconds = MPI_Wtime() - seconds;
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  std::uint64_t checksum = field.checksum();
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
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
  time_steps({std::stoul(argv[1]), std::stoul(argv[2])}, std::stol(argv[3]),
             argv[4] == std::string{"on"});
  MPI_Finalize();
}
