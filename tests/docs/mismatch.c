/* The MPI program whose report the manual shows. */
#include <mpi.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm all = MPI_COMM_NULL;
#line 5 "e.c"
  MPI_Comm_split(MPI_COMM_WORLD, 0, rank, &all);
  double total = 0;
#line 10 "e.c"
  MPI_Allreduce(MPI_IN_PLACE, &total, 1, rank == 1 ? MPI_DOUBLE : MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  return MPI_Finalize();
}
