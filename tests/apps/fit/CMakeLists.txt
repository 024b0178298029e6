actors_add_test(fit UNITY LABELS quick
  SOURCES
    cli_test.cpp
    csv_test.cpp
    launcher_test.cpp
    toys.cpp
  LIBRARIES actors_fit app_test_support)
add_dependencies(test-fit actors-command actors-fit actors-pauli)
