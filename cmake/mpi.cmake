# CMake's FindMPI finds one MPI, and `actors check`, the benchmarks and the tests want them all, so
# this asks their compiler wrappers. The library itself links none.

find_program(ACTORS_OPENMPI_WRAPPER NAMES mpicc.openmpi mpicc)
find_program(ACTORS_MPICH_WRAPPER NAMES mpicc.mpich)

# actors_mpi_flags(RESULT WRAPPER LETTER) gives what follows each -I, -L or -l of the wrapper's.
function(actors_mpi_flags result wrapper letter)
  execute_process(COMMAND "${wrapper}" -show OUTPUT_VARIABLE command ERROR_QUIET)
  separate_arguments(words UNIX_COMMAND "${command}")
  list(FILTER words INCLUDE REGEX "^-${letter}.")
  list(TRANSFORM words REPLACE "^-${letter}(.+)$" "\\1")
  set(${result} "${words}" PARENT_SCOPE)
endfunction()

# actors_include_mpi(TARGET WRAPPER)
function(actors_include_mpi target wrapper)
  actors_mpi_flags(folders "${wrapper}" I)
  target_include_directories(${target} SYSTEM PRIVATE ${folders})
  target_compile_definitions(${target} PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
endfunction()

# actors_link_mpi(TARGET WRAPPER)
function(actors_link_mpi target wrapper)
  actors_include_mpi(${target} "${wrapper}")
  actors_mpi_flags(folders "${wrapper}" L)
  target_link_directories(${target} PRIVATE ${folders})
  actors_mpi_flags(libraries "${wrapper}" l)
  target_link_libraries(${target} PRIVATE ${libraries})
endfunction()

# ACTORS_MPIS lists those of openmpi and mpich that there are, and ACTORS_MPICC_<name> is each one's
# wrapper. A plain mpicc can be either, so its header decides.
block(PROPAGATE ACTORS_MPIS ACTORS_MPICC_openmpi ACTORS_MPICC_mpich)
  set(ACTORS_MPIS "")
  foreach(wrapper IN LISTS ACTORS_MPICH_WRAPPER ACTORS_OPENMPI_WRAPPER)
    if(NOT wrapper OR CMAKE_CROSSCOMPILING)
      continue()
    endif()
    execute_process(COMMAND "${wrapper}" -E -dM -include mpi.h -x c /dev/null
      OUTPUT_VARIABLE macros ERROR_QUIET)
    if(macros MATCHES "#define OPEN_MPI ")
      set(mpi openmpi)
    elseif(macros MATCHES "#define MPICH_NUMVERSION ")
      set(mpi mpich)
    else()
      continue()
    endif()
    if(NOT mpi IN_LIST ACTORS_MPIS)
      list(APPEND ACTORS_MPIS ${mpi})
      set(ACTORS_MPICC_${mpi} "${wrapper}")
    endif()
  endforeach()
endblock()
