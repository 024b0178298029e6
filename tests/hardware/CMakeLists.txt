# What scripts/pack-for-gpu takes to a machine with a GPU, beside the other programs.

add_executable(failure-scenario failure_scenario.cpp)
actors_target_defaults(failure-scenario)
actors_startup_code(failure-scenario)
target_link_libraries(failure-scenario PRIVATE actors::actors fmt::fmt)
target_compile_definitions(failure-scenario PRIVATE ACTORS_TEST_SKIP_STATUS=${skip_status})
set_target_properties(failure-scenario PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")

if(ACTORS_HAS_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    enable_language(CUDA)
    add_library(faulty_kernels STATIC faulty_kernels.cu)
    target_link_libraries(faulty_kernels PRIVATE CUDA::cudart_static)
    target_link_libraries(failure-scenario PRIVATE faulty_kernels)
    target_compile_definitions(failure-scenario PRIVATE ACTORS_TEST_HAS_KERNELS)
  endif()
endif()

if(TARGET linear_layers)
  add_test(NAME gpu-check-on-cpu
    COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/check_on_cpu" "${PROJECT_BINARY_DIR}")
  set_tests_properties(gpu-check-on-cpu PROPERTIES TIMEOUT 900)
else()
  actors_add_skipped_test(gpu-check-on-cpu "the build found no BLAS for the example of linear layers")
endif()
