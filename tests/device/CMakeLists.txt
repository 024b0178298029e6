# The simulator replaces a table that the library does not export, so this links its objects.

get_property(layers GLOBAL PROPERTY actors_layers)
set(driver actors_caf CAF::core CAF::io)
if(ACTORS_SANITIZE MATCHES thread)
  set(driver thread_driver)
endif()
actors_add_test(device LABELS threads SOURCES memory_test.cpp options_test.cpp
  LIBRARIES ${layers} ${driver})
set_target_properties(test-device PROPERTIES UNITY_BUILD ${ACTORS_UNITY} UNITY_BUILD_MODE GROUP)
set_source_files_properties(memory_test.cpp options_test.cpp PROPERTIES UNITY_GROUP public)
if(ACTORS_BUILD_APPS)
  add_dependencies(test-device actors-command)
  target_compile_definitions(test-device PRIVATE ACTORS_TEST_HAS_APPS)
endif()

if(NOT ACTORS_HAS_NCCL)
  message(STATUS "The tests on simulated GPUs are left out: they need CUDA's and NCCL's headers")
  foreach(kind simulated real)
    actors_add_skipped_test(device-on-${kind}-gpus "the build found no headers of CUDA and NCCL")
  endforeach()
  return()
endif()

set(simulator cuda_calls.cpp cuda_graphs.cpp model.cpp nccl_calls.cpp nccl_kernels.cpp)
list(TRANSFORM simulator PREPEND ../simulator/)
actors_add_objects(simulator ${simulator})
target_link_libraries(simulator PRIVATE actors_gpu)
target_link_libraries(test-device PRIVATE simulator job_support)

set(layer_tests context_test.cpp queue_test.cpp ../simulator/teeth_test.cpp)
set(job_tests graph_test.cpp latency_bench_test.cpp launch_test.cpp recovery_test.cpp sharing_test.cpp
  suite_test.cpp verdict_test.cpp)
target_sources(test-device PRIVATE ../support/allocations.cpp)
foreach(group layer_tests job_tests)
  target_sources(test-device PRIVATE ${${group}})
  set_source_files_properties(${${group}} PROPERTIES UNITY_GROUP ${group})
endforeach()

set(bench "${PROJECT_SOURCE_DIR}/apps/bench")
target_sources(test-device PRIVATE "${bench}/comparison.cpp" "${bench}/gpu_comparison.cpp" "${bench}/machine.cpp")
set_source_files_properties("${bench}/comparison.cpp" "${bench}/gpu_comparison.cpp" "${bench}/machine.cpp"
  PROPERTIES UNITY_GROUP job_tests)
target_include_directories(test-device PRIVATE "${bench}")

add_test(NAME device-on-real-gpus COMMAND test-device --test-suite=gpus)
set_tests_properties(device-on-real-gpus PROPERTIES
  ENVIRONMENT "ACTORS_TEST_REAL_GPUS=1;NCCL_SOCKET_IFNAME=lo;NCCL_RAS_ENABLE=0"
  SKIP_RETURN_CODE ${skip_status}
  TIMEOUT 900)
