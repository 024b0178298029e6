find_package(doctest REQUIRED)

# The exit status of a test that could run nothing.
set(skip_status 77)

add_library(actors_test_main STATIC support/lasting_exceptions.cpp support/main.cpp support/program.cpp)
actors_target_defaults(actors_test_main)
target_include_directories(actors_test_main PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(actors_test_main PUBLIC doctest::doctest Threads::Threads)
target_compile_definitions(actors_test_main PUBLIC
  DOCTEST_CONFIG_SUPER_FAST_ASSERTS
  ACTORS_TEST_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  ACTORS_TEST_PROGRAM_DIR="${PROJECT_BINARY_DIR}/bin")
target_compile_definitions(actors_test_main PRIVATE ACTORS_TEST_SKIP_STATUS=${skip_status})

if(ACTORS_SANITIZE MATCHES thread)
  target_link_options(actors_test_main PUBLIC
    LINKER:--wrap=_ZNSt15__exception_ptr13exception_ptr10_M_releaseEv)
endif()

function(actors_test_defaults target)
  actors_target_defaults(${target})
  actors_test_code(${target})
  target_link_libraries(${target} PRIVATE actors_test_main)
  if(ACTORS_UNITY AND NOT target STREQUAL "test_headers")
    target_precompile_headers(${target} REUSE_FROM test_headers)
  endif()
endfunction()

# Reading these headers takes two seconds in each file.
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(test_headers OBJECT "${CMAKE_CURRENT_BINARY_DIR}/empty.cpp")
actors_test_defaults(test_headers)
target_include_directories(test_headers PRIVATE "${PROJECT_SOURCE_DIR}/libactors/include")
target_precompile_headers(test_headers PRIVATE <actors/actors.hpp> <doctest/doctest.h>)

# What the tests with the label "quick" need. They are for before each commit.
add_custom_target(quick-tests)

# One doctest program, run as one CTest test.
function(actors_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "UNITY" "" "SOURCES;LIBRARIES;LABELS")
  add_executable(test-${name} ${test_SOURCES})
  actors_test_defaults(test-${name})
  target_link_libraries(test-${name} PRIVATE ${test_LIBRARIES})
  set_target_properties(test-${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
  if(test_UNITY)
    set_target_properties(test-${name} PROPERTIES UNITY_BUILD ${ACTORS_UNITY})
  endif()
  if("quick" IN_LIST test_LABELS)
    add_dependencies(quick-tests test-${name})
  endif()
  add_test(NAME ${name} COMMAND test-${name})
  set_tests_properties(${name} PROPERTIES LABELS "${test_LABELS}" TIMEOUT 900
    SKIP_RETURN_CODE ${skip_status})
endfunction()

# Stands for tests that cannot be built here, so that their absence shows.
function(actors_add_skipped_test name reason)
  add_test(NAME ${name} COMMAND sh -c "echo 'SKIPPED: ${name}: ${reason}'; exit ${skip_status}")
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE ${skip_status})
endfunction()

# Tests that need only the public API, compiled once and linked to either driver.
function(actors_add_objects name)
  add_library(${name} OBJECT ${ARGN})
  actors_test_defaults(${name})
  target_include_directories(${name} PRIVATE "${PROJECT_SOURCE_DIR}/libactors/include")
  set_target_properties(${name} PROPERTIES UNITY_BUILD ${ACTORS_UNITY})
endfunction()

actors_add_objects(job_support support/jobs.cpp support/placements.cpp)
actors_add_objects(collective_tests
  collectives/communicator_test.cpp
  collectives/conformance_test.cpp
  collectives/coroutine_test.cpp
  collectives/lookup_test.cpp
  messaging/inbox_test.cpp
  collectives/request_test.cpp
  collectives/structured_test.cpp
  collectives/transfer_test.cpp
  collectives/usage_test.cpp
  collectives/values_test.cpp)
actors_add_objects(verdict_tests
  job/cause_test.cpp
  job/deadlock_test.cpp
  job/group_test.cpp
  job/lateness_test.cpp
  job/mismatch_test.cpp
  job/opt_in_test.cpp
  job/program_model.cpp
  job/property_test.cpp
  job/seeds.cpp
  job/shrink_test.cpp
  job/stacks_test.cpp
  job/summary_test.cpp
  job/surroundings_test.cpp
  messaging/property_test.cpp
  messaging/verdict_test.cpp)

get_property(layers GLOBAL PROPERTY actors_layers)

actors_add_test(units UNITY LABELS quick
  SOURCES protocol/judge_test.cpp reduce/kernels_test.cpp
  LIBRARIES actors_protocol actors_reduce)
actors_add_test(collectives LABELS quick LIBRARIES job_support collective_tests actors::actors)
actors_add_test(verdicts LABELS quick LIBRARIES job_support verdict_tests actors::actors)
actors_add_test(job UNITY LABELS quick
  SOURCES job/files_test.cpp job/guest_test.cpp job/many_requests_test.cpp job/options_test.cpp
    job/pin_test.cpp job/scale_test.cpp
  LIBRARIES job_support actors::actors nlohmann_json::nlohmann_json)
add_executable(uncaught-verdict support/uncaught_verdict.cpp)
actors_target_defaults(uncaught-verdict)
target_link_libraries(uncaught-verdict PRIVATE actors::actors)
add_dependencies(test-job uncaught-verdict)
target_compile_definitions(test-job PRIVATE
  ACTORS_TEST_UNCAUGHT_VERDICT="$<TARGET_FILE:uncaught-verdict>")

actors_add_test(partition LABELS quick
  SOURCES patterns/partition_test.cpp LIBRARIES job_support actors::actors)
actors_add_test(footprint SOURCES job/footprint_test.cpp support/allocations.cpp
  LIBRARIES job_support actors::actors)

# ThreadSanitizer cannot see into Debian's CAF, so the tests with the label "threads" run on a driver
# and a broker that are made of plain threads.
actors_add_objects(thread_driver support/thread_broker.cpp support/thread_driver.cpp)
target_link_libraries(thread_driver PRIVATE actors_job)
actors_add_test(plain-threads LABELS threads
  SOURCES job/dispatcher_test.cpp support/one_mapping.cpp
  LIBRARIES job_support collective_tests verdict_tests thread_driver ${layers})
target_link_options(test-plain-threads PRIVATE LINKER:--wrap=mmap LINKER:--wrap=munmap)
if(ACTORS_SANITIZE MATCHES thread)
  # Three hosts, whose processes share a segment. UCX is not instrumented either.
  add_test(NAME plain-threads-on-hosts COMMAND test-plain-threads)
  set_tests_properties(plain-threads-on-hosts PROPERTIES TIMEOUT 900 LABELS threads
    ENVIRONMENT "ACTORS_TEST_PLACEMENT=hosts;ACTORS_TEST_PROGRAMS=20;ACTORS_UCX=0")
endif()

add_subdirectory(actors)
add_subdirectory(check/python)
add_subdirectory(announce)
add_subdirectory(cluster)
add_subdirectory(device)
add_subdirectory(misuse)
add_subdirectory(patterns)
add_subdirectory(supervision)
add_subdirectory(transport)
if(ACTORS_BUILD_APPS)
  add_subdirectory(apps/common)
  add_subdirectory(apps/fit)
  add_subdirectory(apps/heat)
  add_subdirectory(apps/pauli)
  add_subdirectory(check/mpi)
  actors_add_test(commands UNITY SOURCES apps/commands_test.cpp apps/common/program_test.cpp
    LIBRARIES job_support actors_app nlohmann_json::nlohmann_json)
  add_dependencies(test-commands actors-command actors-bench)
endif()

# nvcc's code cannot be instrumented.
if(ACTORS_BUILD_APPS AND NOT ACTORS_SANITIZE)
  add_subdirectory(hardware)
endif()

# An outside project cannot link an instrumented library, and a .deb is for Debian's CAF.
if(ACTORS_BUILD_APPS AND NOT ACTORS_SANITIZE)
  set(ways installed fetched)
  find_program(ACTORS_DPKG_SHLIBDEPS dpkg-shlibdeps)
  if(ACTORS_DPKG_SHLIBDEPS AND NOT CAF_DIR)
    list(APPEND ways deb)
  endif()
  foreach(way IN LISTS ways)
    add_test(NAME package-${way}
      COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/packages/check" ${way} "${PROJECT_SOURCE_DIR}" "${PROJECT_BINARY_DIR}")
    set_tests_properties(package-${way} PROPERTIES TIMEOUT 900 RESOURCE_LOCK install_manifest)
  endforeach()
endif()

add_subdirectory(docs)
