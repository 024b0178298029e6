# An MPI is not instrumented, and a sanitizer's runtime would have to be preloaded too.
if(NOT ACTORS_SANITIZE AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  add_subdirectory(mpi)
endif()
