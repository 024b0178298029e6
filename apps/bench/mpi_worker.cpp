// One rank of the benchmark on MPI. It is built once for each MPI, and started by actors-bench.

#include "loop.hpp"

#include <mpi.h>

#include <cstdio>

namespace bench {

namespace {

class mpi_library {
public:
  mpi_library() {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
  }

  int rank() const { return rank_; }
  int size() const { return size_; }
  static void barrier() { MPI_Barrier(MPI_COMM_WORLD); }
  static storage allocate(std::size_t count) { return on_heap(count); }

  int call(operation what, buffers& data, int root) {
    MPI_Comm world = MPI_COMM_WORLD;
    MPI_Datatype type = MPI_DOUBLE;
    double* in = data.in.data();
    double* out = data.out.data();
    auto count = static_cast<int>(data.count);
    switch (what) {
    case operation::broadcast:
      return MPI_Bcast(in, count, type, root, world);
    case operation::reduce:
      return MPI_Reduce(in, out, count, type, MPI_SUM, root, world);
    case operation::all_reduce:
      return MPI_Allreduce(MPI_IN_PLACE, in, count, type, MPI_SUM, world);
    case operation::all_gather:
      return MPI_Allgather(in, count, type, out, count, type, world);
    case operation::reduce_scatter:
      return MPI_Reduce_scatter_block(in, out, count, type, MPI_SUM, world);
    case operation::gather:
      return MPI_Gather(in, count, type, out, count, type, root, world);
    case operation::scatter:
      return MPI_Scatter(in, count, type, out, count, type, root, world);
    case operation::all_to_all:
      return MPI_Alltoall(in, count, type, out, count, type, world);
    case operation::exchange:
      return exchange(data.parcels);
    case operation::scan:
      return MPI_Scan(MPI_IN_PLACE, in, count, type, MPI_SUM, world);
    case operation::exclusive_scan:
      return MPI_Exscan(MPI_IN_PLACE, in, count, type, MPI_SUM, world);
    case operation::ping_pong:
      return ping_pong(in, out, count);
    default:
      return MPI_Barrier(world);
    }
  }

private:
  int ping_pong(const double* in, double* out, int count) const {
    int partner = (rank_ ^ 1) < size_ ? rank_ ^ 1 : MPI_PROC_NULL;
    if (rank_ % 2 == 0)
      MPI_Send(in, count, MPI_DOUBLE, partner, 0, MPI_COMM_WORLD);
    MPI_Recv(out, count, MPI_DOUBLE, partner, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return rank_ % 2 == 0 ? MPI_SUCCESS
                          : MPI_Send(in, count, MPI_DOUBLE, partner, 0, MPI_COMM_WORLD);
  }

  // MPI has no such call. This is the usual way: the lengths first, then a message for each pair.
  int exchange(std::vector<std::vector<double>>& parcels) {
    lengths_.resize(size_);
    arrived_.resize(size_);
    requests_.clear();
    for (int peer = 0; peer < size_; ++peer)
      lengths_[peer] = static_cast<int>(parcels[peer].size());
    MPI_Alltoall(MPI_IN_PLACE, 1, MPI_INT, lengths_.data(), 1, MPI_INT, MPI_COMM_WORLD);
    for (int peer = 0; peer < size_; ++peer) {
      if (peer == rank_)
        continue;
      arrived_[peer].resize(lengths_[peer]);
      MPI_Irecv(arrived_[peer].data(), lengths_[peer], MPI_DOUBLE, peer, 0, MPI_COMM_WORLD,
                &requests_.emplace_back());
      MPI_Isend(parcels[peer].data(), static_cast<int>(parcels[peer].size()), MPI_DOUBLE, peer, 0,
                MPI_COMM_WORLD, &requests_.emplace_back());
    }
    statuses_.resize(requests_.size());
    int status =
        MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), statuses_.data());
    arrived_[rank_].swap(parcels[rank_]);
    arrived_.swap(parcels);
    return status;
  }

  int rank_ = 0;
  int size_ = 0;
  std::vector<int> lengths_;
  std::vector<std::vector<double>> arrived_;
  std::vector<MPI_Request> requests_;
  std::vector<MPI_Status> statuses_;
};

} // namespace

} // namespace bench

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fputs("this program is started by actors-bench\n", stderr);
    return 2;
  }
  MPI_Init(&argc, &argv);
  bench::mpi_library library;
  bench::serve_trials(library, argv[1]);
  MPI_Finalize();
}
