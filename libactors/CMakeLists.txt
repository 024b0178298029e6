find_package(CAF REQUIRED)
include(layers)

actors_add_layer(protocol LIBRARIES nlohmann_json::nlohmann_json SOURCES
  call.cpp
  call_record.cpp
  deadlock.cpp
  dispute.cpp
  error.cpp
  hindsight.cpp
  history_table.cpp
  judge.cpp
  lateness.cpp
  report_json.cpp
  report_text.cpp
  ruling.cpp
  text.cpp
  wait_graph.cpp)

actors_add_layer(reduce ON protocol SOURCES
  finite.cpp
  kernels.cpp)
# Debian builds packages with -O2, at which g++ 12 does not vectorise these loops.
target_compile_options(actors_reduce PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O3>)

actors_add_layer(transport ON reduce SOURCES
  mailbox/mailbox_transport.cpp
  shared/counted_channel.cpp
  shared/direct.cpp
  shared/direct_folds.cpp
  shared/flat_channel.cpp
  shared/shared_transport.cpp
  slices.cpp)

actors_add_layer(collectives ON transport SOURCES
  buffer_claims.cpp
  call_book.cpp
  call_rules.cpp
  calls.cpp
  collective_queue.cpp
  communicator.cpp
  engine.cpp
  engine_actor.cpp
  history.cpp
  link_channel.cpp
  member.cpp
  rank_context.cpp
  request.cpp
  request_state.cpp
  schedule.cpp
  script_tracker.cpp
  transfer_matcher.cpp)

actors_add_layer(runtime ON collectives SOURCES
  job.cpp
  rank_runner.cpp
  run.cpp
  settings.cpp
  supervisor.cpp
  tracer.cpp
  wait_summary.cpp
  wait_timer.cpp
  watchdog.cpp)

# All that is above is free of CAF, so the tests can also run it on plain threads.
add_library(actors_caf OBJECT src/runtime/caf/actor_host.cpp)
actors_library_defaults(actors_caf)
target_link_libraries(actors_caf PRIVATE actors_runtime CAF::core)

get_property(layers GLOBAL PROPERTY actors_layers)
add_library(actors)
add_library(actors::actors ALIAS actors)
actors_library_defaults(actors)
set_target_properties(actors PROPERTIES
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_include_directories(actors PUBLIC
  "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>"
  "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_link_libraries(actors PUBLIC Threads::Threads PRIVATE fmt::fmt CAF::core)
foreach(layer IN LISTS layers ITEMS actors_caf)
  target_link_libraries(actors PRIVATE $<BUILD_INTERFACE:${layer}>)
endforeach()
