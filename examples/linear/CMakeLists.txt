find_package(BLAS QUIET)
find_path(ACTORS_CBLAS_INCLUDE_DIR cblas.h PATH_SUFFIXES openblas)
if(NOT BLAS_FOUND OR NOT ACTORS_CBLAS_INCLUDE_DIR)
  message(STATUS "The example of linear layers is left out: it needs a BLAS with cblas.h")
  return()
endif()

add_library(linear_multiplier STATIC multiplier.cpp)
actors_target_defaults(linear_multiplier)
target_include_directories(linear_multiplier SYSTEM PRIVATE "${ACTORS_CBLAS_INCLUDE_DIR}")
target_link_libraries(linear_multiplier PRIVATE actors::actors BLAS::BLAS)
if(ACTORS_HAS_CUDA AND TARGET CUDA::cublas)
  target_link_libraries(linear_multiplier PRIVATE CUDA::cublas)
  target_compile_definitions(linear_multiplier PRIVATE LINEAR_HAS_CUBLAS)
endif()

actors_add_example(linear_layers "resharding: equal.*broadcasts: equal.*a ring: equal"
  linear_multiplier)
set_tests_properties(example-linear_layers PROPERTIES ENVIRONMENT "ACTORS_DEVICE=cpu;ACTORS_RANKS=4")

add_executable(overlap_bench EXCLUDE_FROM_ALL overlap_bench.cpp)
actors_target_defaults(overlap_bench)
target_link_libraries(overlap_bench PRIVATE actors::actors linear_multiplier)
