find_package(doctest REQUIRED)

add_library(actors_test_main STATIC support/main.cpp support/program.cpp)
actors_target_defaults(actors_test_main)
target_include_directories(actors_test_main PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(actors_test_main PUBLIC doctest::doctest Threads::Threads)
target_compile_definitions(actors_test_main PUBLIC
  DOCTEST_CONFIG_SUPER_FAST_ASSERTS
  ACTORS_TEST_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  ACTORS_TEST_PROGRAM_DIR="${PROJECT_BINARY_DIR}/bin")

# One doctest program, run as one CTest test. Test code is barely optimised, which halves the build.
function(actors_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;LIBRARIES;LABELS")
  add_executable(test-${name} ${test_SOURCES})
  actors_target_defaults(test-${name})
  target_compile_options(test-${name} PRIVATE -Og)
  target_link_libraries(test-${name} PRIVATE actors_test_main ${test_LIBRARIES})
  set_target_properties(test-${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
  add_test(NAME ${name} COMMAND test-${name})
  set_tests_properties(${name} PROPERTIES LABELS "${test_LABELS}" TIMEOUT 900)
endfunction()

if(ACTORS_BUILD_APPS)
  add_subdirectory(apps/pauli)
endif()
