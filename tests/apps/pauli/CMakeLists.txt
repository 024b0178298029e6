actors_add_test(pauli UNITY LABELS quick
  SOURCES
    checkpoint_test.cpp
    cli_test.cpp
    dense.cpp
    device_test.cpp
    engine_test.cpp
    experiment_test.cpp
    fixtures.cpp
    fuzz_test.cpp
    mixed_state.cpp
    noise_test.cpp
    notation_test.cpp
    option_input_test.cpp
    qasm3_test.cpp
    qasm_reader_test.cpp
    runs_test.cpp
    term_search_test.cpp
  LIBRARIES actors_pauli actors_pauli_cuda app_test_support pauli_host_back_end)
set_target_properties(test-pauli PROPERTIES UNITY_BUILD_BATCH_SIZE 0)

# The GPU's passes on Thrust's host back end, from the CUDA toolkit or from a package of its own.
find_path(ACTORS_THRUST_INCLUDE_DIR thrust/for_each.h
  HINTS ${CUDAToolkit_INCLUDE_DIRS} PATH_SUFFIXES cccl)
add_library(pauli_host_back_end STATIC host_back_end.cpp)
actors_target_defaults(pauli_host_back_end)
target_link_libraries(pauli_host_back_end PRIVATE actors_pauli)
if(ACTORS_THRUST_INCLUDE_DIR)
  target_include_directories(pauli_host_back_end SYSTEM PRIVATE "${ACTORS_THRUST_INCLUDE_DIR}")
  target_compile_definitions(pauli_host_back_end PRIVATE
    PAULI_HAS_THRUST THRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP)
endif()

add_executable(pauli-on-host-back-end on_host_back_end.cpp)
actors_target_defaults(pauli-on-host-back-end)
actors_startup_code(pauli-on-host-back-end)
target_link_libraries(pauli-on-host-back-end PRIVATE actors_pauli_cli pauli_host_back_end)
set_target_properties(pauli-on-host-back-end PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
add_dependencies(test-pauli actors-command actors-pauli pauli-on-host-back-end)
