# What `actors check` loads into a program: the preloaded library, and a layer for each MPI found.
# None links an MPI, so a package of them depends on none.

function(add_check_library name)
  add_library(${name} MODULE ${ARGN})
  actors_target_defaults(${name})
  target_include_directories(${name} PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
  set_target_properties(${name} PROPERTIES
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin/${ACTORS_CHECK_FOLDER}")
  target_link_libraries(${name} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  install(TARGETS ${name} DESTINATION "${CMAKE_INSTALL_LIBDIR}/actors")
endfunction()

get_target_property(ACTORS_CHECK_FOLDER actors-command ACTORS_CHECK_FOLDER)

add_check_library(actors-check
  preload/dispatch.cpp preload/entry_points.cpp preload/loader.cpp preload/symbols.cpp)
# A program may bring a newer libstdc++ than the system's, which must then not be loaded first.
target_link_options(actors-check PRIVATE LINKER:--as-needed)
actors_cold_code(actors-check preload/entry_points.cpp)

# What the tests and the benchmark depend on.
add_custom_target(mpi-checks)
add_dependencies(mpi-checks actors-check actors-command)

foreach(mpi IN LISTS ACTORS_MPIS)
  set(layer actors-check-${mpi})
  add_check_library(${layer}
    layer/checks.cpp
    layer/collectives.cpp
    layer/communicators.cpp
    layer/constructors.cpp
    layer/datatypes.cpp
    layer/description.cpp
    layer/error_handler.cpp
    layer/job.cpp
    layer/python.cpp
    layer/requests.cpp
    layer/threads.cpp
    layer/wrappers.cpp)
  actors_include_mpi(${layer} "${ACTORS_MPICC_${mpi}}")
  target_link_libraries(${layer} PRIVATE actors::actors)
  target_link_options(${layer} PRIVATE
    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/layer/exports.map")
  set_target_properties(${layer} PROPERTIES UNITY_BUILD ${ACTORS_UNITY} INSTALL_RPATH "$ORIGIN/..")
  add_dependencies(mpi-checks ${layer})

  add_executable(check-cost-${mpi} EXCLUDE_FROM_ALL cost.cpp)
  actors_target_defaults(check-cost-${mpi})
  actors_link_mpi(check-cost-${mpi} "${ACTORS_MPICC_${mpi}}")
  set_target_properties(check-cost-${mpi} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
  add_dependencies(check-cost-${mpi} mpi-checks)
endforeach()
