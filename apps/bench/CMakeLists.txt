actors_add_program(actors-bench
  actors_contender.cpp
  comparison.cpp
  machine.cpp
  main.cpp
  messages.cpp
  mpi_contender.cpp
  plain_caf.cpp
  table.cpp
  worker_contender.cpp)
add_dependencies(actors-bench actors-command)
target_link_libraries(actors-bench PRIVATE
  actors::caf CAF::io CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
# It sends in a way that both CAF 0.17 and 1.x have.
set_source_files_properties(plain_caf.cpp PROPERTIES COMPILE_OPTIONS -Wno-deprecated-declarations)
actors_startup_code(actors-bench main.cpp table.cpp)

if(ACTORS_HAS_NCCL)
  target_sources(actors-bench PRIVATE gpu_comparison.cpp)
  target_link_libraries(actors-bench PRIVATE actors_cuda_headers CUDA::cudart_static ${CMAKE_DL_LIBS})
  target_compile_definitions(actors-bench PRIVATE ACTORS_BENCH_HAS_NCCL)
endif()

set(worker_folder "${CMAKE_INSTALL_LIBEXECDIR}/actors")
file(RELATIVE_PATH to_workers "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBEXECDIR}/actors")
target_compile_definitions(actors-bench PRIVATE ACTORS_BENCH_WORKERS="${to_workers}")

set(ACTORS_BENCH_MPI_WRAPPERS "" CACHE STRING "The mpicc of further MPIs for actors-bench")

function(add_mpi_worker wrapper)
  string(REGEX REPLACE "mpicc([^/]*)$" "mpirun\\1" launcher "${wrapper}")
  execute_process(COMMAND "${launcher}" --version OUTPUT_VARIABLE banner ERROR_QUIET)
  if(banner MATCHES "Open ?(MPI|RTE)\\) ([0-9]+\\.[0-9]+)")
    set(name "Open MPI ${CMAKE_MATCH_2}")
  elseif(banner MATCHES "HYDRA[^0-9]*([0-9]+\\.[0-9]+)")
    set(name "MPICH ${CMAKE_MATCH_1}")
  else()
    message(STATUS "actors-bench leaves out ${wrapper}: it is neither Open MPI nor MPICH")
    return()
  endif()
  string(MAKE_C_IDENTIFIER "bench ${name}" worker)
  string(TOLOWER "${worker}" worker)
  if(TARGET ${worker})
    return()
  endif()
  message(STATUS "actors-bench compares with ${name}")

  add_executable(${worker} mpi_worker.cpp)
  actors_target_defaults(${worker})
  actors_link_mpi(${worker} "${wrapper}")

  set(built "${PROJECT_BINARY_DIR}/bin/${to_workers}")
  set_target_properties(${worker} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${built}"
    INSTALL_RPATH_USE_LINK_PATH ON)
  file(WRITE "${built}/${worker}.mpi" "${name}\n${launcher}\n")
  add_dependencies(actors-bench ${worker})
  install(TARGETS ${worker} DESTINATION "${worker_folder}" COMPONENT mpi_workers)
  install(FILES "${built}/${worker}.mpi" DESTINATION "${worker_folder}" COMPONENT mpi_workers)
endfunction()

# An MPI is not instrumented, and leaks at exit.
if(NOT ACTORS_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  foreach(wrapper IN LISTS ACTORS_OPENMPI_WRAPPER ACTORS_MPICH_WRAPPER ACTORS_BENCH_MPI_WRAPPERS)
    if(wrapper)
      add_mpi_worker("${wrapper}")
    endif()
  endforeach()
endif()
