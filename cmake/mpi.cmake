# CMake's FindMPI finds one MPI, and the benchmarks and tests want them all, so this asks their
# compiler wrappers. The library itself links none.

find_program(ACTORS_OPENMPI_WRAPPER NAMES mpicc.openmpi mpicc)
find_program(ACTORS_MPICH_WRAPPER NAMES mpicc.mpich)

# actors_link_mpi(TARGET WRAPPER)
function(actors_link_mpi target wrapper)
  execute_process(COMMAND "${wrapper}" -show OUTPUT_VARIABLE command ERROR_QUIET)
  separate_arguments(words UNIX_COMMAND "${command}")
  target_compile_definitions(${target} PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  foreach(word IN LISTS words)
    if(word MATCHES "^-I(.+)")
      target_include_directories(${target} SYSTEM PRIVATE "${CMAKE_MATCH_1}")
    elseif(word MATCHES "^-L(.+)")
      target_link_directories(${target} PRIVATE "${CMAKE_MATCH_1}")
    elseif(word MATCHES "^-l(.+)")
      target_link_libraries(${target} PRIVATE "${CMAKE_MATCH_1}")
    endif()
  endforeach()
endfunction()
