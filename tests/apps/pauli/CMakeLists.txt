actors_add_test(pauli UNITY
  SOURCES
    cli_test.cpp
    dense.cpp
    engine_test.cpp
    fixtures.cpp
    option_input_test.cpp
    qasm_reader_test.cpp
  LIBRARIES actors_pauli)
add_dependencies(test-pauli actors-pauli)
