# Like the tests of devices, this links the library's objects for the simulator's sake.
find_package(CAF REQUIRED)
get_property(layers GLOBAL PROPERTY actors_layers)
actors_add_test(patterns UNITY LABELS quick
  SOURCES
    block_copy_test.cpp
    fields_test.cpp
    halo_test.cpp
    mesh_test.cpp
    overlap_test.cpp
    sharding_test.cpp
    sides.cpp
  LIBRARIES job_support ${layers} actors_caf CAF::core CAF::io)
if(TARGET simulator)
  target_link_libraries(test-patterns PRIVATE simulator)
  target_compile_definitions(test-patterns PRIVATE ACTORS_TEST_HAS_SIMULATOR)
endif()
