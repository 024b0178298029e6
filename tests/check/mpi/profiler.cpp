// A PMPI tool, as a user may have in LD_PRELOAD.

#include <mpi.h>

#include <cstdio>

int MPI_Bcast(void* buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm) {
  std::puts("the profiler saw MPI_Bcast");
  return PMPI_Bcast(buffer, count, datatype, root, comm);
}
