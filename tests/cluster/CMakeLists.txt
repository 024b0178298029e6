get_property(layers GLOBAL PROPERTY actors_layers)
actors_add_test(wire LABELS quick SOURCES wire_test.cpp LIBRARIES ${layers} actors_caf CAF::core CAF::io)
actors_add_test(host-traffic LABELS quick SOURCES host_traffic_test.cpp
  LIBRARIES ${layers} actors_caf CAF::core CAF::io)
actors_add_test(start UNITY SOURCES simulated_start.cpp start_test.cpp
  LIBRARIES ${layers} actors_caf CAF::core CAF::io)

actors_add_test(payloads SOURCES payload_test.cpp LIBRARIES ${layers} actors_caf CAF::core CAF::io)
set_tests_properties(payloads PROPERTIES ENVIRONMENT UCX_NET_DEVICES=lo)

# The suites for one process run again in each other placement. UCX stays on loopback.
# Under a sanitizer a job takes long to start, so there only the one that uses every transport runs.
set(placements hosts)
if(NOT ACTORS_SANITIZE)
  list(APPEND placements processes mixed)
endif()
foreach(placement IN LISTS placements)
  foreach(suite collectives verdicts)
    add_test(NAME ${suite}-on-${placement} COMMAND test-${suite})
    set_tests_properties(${suite}-on-${placement} PROPERTIES TIMEOUT 900 LABELS placements
      SKIP_RETURN_CODE ${skip_status} ENVIRONMENT
      "ACTORS_TEST_PLACEMENT=${placement};ACTORS_TEST_PROGRAMS=40;ACTORS_UCX=1;UCX_NET_DEVICES=lo")
  endforeach()
endforeach()

if(NOT ACTORS_BUILD_APPS)
  return()
endif()
add_executable(scenario scenario.cpp)
actors_target_defaults(scenario)
actors_test_code(scenario)
# The tests of stacks expect files and lines.
target_compile_options(scenario PRIVATE -g1)
target_link_libraries(scenario PRIVATE actors::actors)

actors_add_test(cluster UNITY
  SOURCES joining_test.cpp launch_test.cpp loss_test.cpp stacks_test.cpp trace_test.cpp
  LIBRARIES job_support actors::actors nlohmann_json::nlohmann_json)
add_dependencies(test-cluster scenario actors-command)
target_compile_definitions(test-cluster PRIVATE ACTORS_TEST_SCENARIO="$<TARGET_FILE:scenario>")
set_tests_properties(cluster PROPERTIES ENVIRONMENT UCX_NET_DEVICES=lo)

add_executable(shortage-scenario shortage_scenario.cpp)
actors_target_defaults(shortage-scenario)
actors_test_code(shortage-scenario)
target_link_libraries(shortage-scenario PRIVATE actors::actors)
actors_add_test(payload-jobs SOURCES payload_jobs_test.cpp LIBRARIES job_support actors::actors)
add_dependencies(test-payload-jobs shortage-scenario actors-command)
target_compile_definitions(test-payload-jobs PRIVATE ACTORS_TEST_SCENARIO="$<TARGET_FILE:shortage-scenario>")

add_executable(launched launched.cpp)
actors_target_defaults(launched)
actors_test_code(launched)
target_link_libraries(launched PRIVATE actors::actors)

actors_add_test(launchers SOURCES launchers_test.cpp LIBRARIES job_support actors::actors)
add_dependencies(test-launchers scenario launched actors-command)
target_compile_definitions(test-launchers PRIVATE ACTORS_TEST_SCENARIO="$<TARGET_FILE:scenario>"
  ACTORS_TEST_LAUNCHED="$<TARGET_FILE:launched>")

# An MPI is not instrumented, and leaks at exit.
foreach(mpi openmpi mpich)
  string(TOUPPER ACTORS_${mpi}_WRAPPER wrapper)
  if(${wrapper} AND NOT ACTORS_SANITIZE)
    add_executable(scenario-${mpi} "${PROJECT_SOURCE_DIR}/examples/from_mpi.cpp")
    actors_target_defaults(scenario-${mpi})
    actors_test_code(scenario-${mpi})
    target_link_libraries(scenario-${mpi} PRIVATE actors::actors)
    actors_link_mpi(scenario-${mpi} "${${wrapper}}")
    add_dependencies(test-cluster scenario-${mpi})

    add_executable(launched-${mpi} beside_mpi.cpp)
    actors_target_defaults(launched-${mpi})
    actors_test_code(launched-${mpi})
    target_link_libraries(launched-${mpi} PRIVATE actors::actors)
    actors_link_mpi(launched-${mpi} "${${wrapper}}")
    add_dependencies(test-launchers launched-${mpi})
  endif()
endforeach()

add_executable(mishaps mishaps.cpp)
actors_target_defaults(mishaps)
actors_test_code(mishaps)
target_link_libraries(mishaps PRIVATE actors::actors)

# It mostly waits for time limits, so it runs beside the others.
actors_add_test(networks SOURCES network_test.cpp LIBRARIES job_support actors::actors)
add_dependencies(test-networks scenario mishaps actors-command)
target_compile_definitions(test-networks PRIVATE
  ACTORS_TEST_SCENARIO="$<TARGET_FILE:scenario>" ACTORS_TEST_MISHAPS="$<TARGET_FILE:mishaps>")

add_executable(guest-scenario guest_scenario.cpp)
actors_target_defaults(guest-scenario)
actors_test_code(guest-scenario)
target_link_libraries(guest-scenario PRIVATE actors::actors)
target_sources(test-cluster PRIVATE resources_test.cpp)
add_dependencies(test-cluster guest-scenario)
target_compile_definitions(test-cluster PRIVATE
  ACTORS_TEST_GUEST_SCENARIO="$<TARGET_FILE:guest-scenario>")
