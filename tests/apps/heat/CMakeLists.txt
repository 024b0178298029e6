find_package(ZLIB REQUIRED)

actors_add_test(heat UNITY LABELS quick
  SOURCES cli_test.cpp files_test.cpp process_test.cpp
  LIBRARIES actors_heat_files app_test_support ZLIB::ZLIB)
add_dependencies(test-heat actors-command actors-heat)
