# It links no layer that has an actor, a socket or the watchdog.
actors_add_test(supervision UNITY LABELS quick
  SOURCES network_test.cpp scale_test.cpp simulated_job.cpp supervisor_test.cpp
  LIBRARIES actors_protocol actors_reduce actors_device actors_transport actors_supervision
    actors_stacks actors_collectives actors_gpu)
foreach(source exit_watch local_rank sized_thread)
  target_sources(test-supervision PRIVATE "${PROJECT_SOURCE_DIR}/libactors/src/job/${source}.cpp")
endforeach()
actors_layer_view(job view)
target_include_directories(test-supervision PRIVATE "${view}")
if(ACTORS_SANITIZE)
  set_property(TEST supervision APPEND PROPERTY ENVIRONMENT ACTORS_TEST_SCHEDULES=150)
endif()
