get_property(layers GLOBAL PROPERTY actors_layers)
actors_add_test(transport UNITY LABELS threads SOURCES distance_test.cpp lending_test.cpp
  LIBRARIES job_support thread_driver ${layers})
target_sources(test-transport PRIVATE ../support/one_mapping.cpp)
target_link_options(test-transport PRIVATE LINKER:--wrap=mmap LINKER:--wrap=munmap)

# The suites again with each core in a package of its own, so that ranks which share cores are in
# several domains. ThreadSanitizer's build has them only on plain threads.
if(ACTORS_SANITIZE MATCHES thread)
  set(suites plain-threads)
elseif(NOT ACTORS_SANITIZE)
  set(suites collectives verdicts)
endif()
cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
foreach(suite IN LISTS suites)
  add_test(NAME ${suite}-in-domains COMMAND test-${suite}
    --source-file=*conformance*,*request_test*,*structured*,*mismatch*,*cause*,*summary*)
  set_tests_properties(${suite}-in-domains PROPERTIES TIMEOUT 900 LABELS threads
    ENVIRONMENT "ACTORS_PIN=1;HWLOC_SYNTHETIC=package:${cores} pu:1")
endforeach()

if(ACTORS_SANITIZE OR NOT CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  actors_add_skipped_test(domains "it needs GCC, and the hooks of a sanitizer for itself")
  return()
endif()
set(library "${PROJECT_SOURCE_DIR}/libactors")
add_library(tracked_boards OBJECT
  "${library}/src/transport/direct.cpp"
  "${library}/src/transport/direct_folds.cpp"
  "${library}/src/transport/distance.cpp"
  "${library}/src/transport/shared/counted_channel.cpp"
  "${library}/src/transport/shared/domain_board.cpp"
  "${library}/src/transport/shared/domain_channel.cpp"
  "${library}/src/transport/slices.cpp")
actors_target_defaults(tracked_boards)
set_target_properties(tracked_boards PROPERTIES UNITY_BUILD ${ACTORS_UNITY})
target_include_directories(tracked_boards PUBLIC "${library}/src" "${library}/include")
target_compile_options(tracked_boards PRIVATE -O1 -fsanitize=thread)
actors_add_test(domains SOURCES domain_test.cpp line_tracker.cpp
  LIBRARIES tracked_boards actors_device actors_reduce actors_protocol)
target_link_options(test-domains PRIVATE LINKER:--wrap=memcpy)
