actors_add_test(pauli UNITY LABELS quick
  SOURCES
    cli_test.cpp
    dense.cpp
    engine_test.cpp
    fixtures.cpp
    fuzz_test.cpp
    option_input_test.cpp
    qasm_reader_test.cpp
  LIBRARIES actors_pauli app_test_support)
add_dependencies(test-pauli actors-pauli)
