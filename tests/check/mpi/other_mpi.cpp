// An MPI that is neither Open MPI nor MPICH, and a program that uses it.

#include <cstdio>

// NOLINTBEGIN(readability-identifier-naming, misc-use-internal-linkage)
extern "C" int MPI_Init(int*, char***);

#ifdef WITH_LIBRARY
extern "C" int PMPI_Init(int*, char***) {
  return 0;
}

extern "C" int MPI_Init(int* argc, char*** argv) {
  return PMPI_Init(argc, argv);
}

extern "C" int PMPI_Get_library_version(char* version, int* length) {
  *length = std::snprintf(version, 32, "Other MPI 1.0");
  return 0;
}
#endif
// NOLINTEND(readability-identifier-naming, misc-use-internal-linkage)

#ifdef WITH_PROGRAM
int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  std::puts("it ran");
}
#endif
