include(layers)

set(ACTORS_FIRST_TYPE_ID 20000 CACHE STRING "The first of the 64 type ids that libactors takes in CAF 1.x")

actors_add_layer(protocol LIBRARIES nlohmann_json::nlohmann_json SOURCES
  call.cpp
  call_fields.cpp
  call_record.cpp
  deadlock.cpp
  dispute.cpp
  error.cpp
  failure.cpp
  history_notes.cpp
  history_table.cpp
  inboxes.cpp
  judge.cpp
  lateness.cpp
  report_json.cpp
  report_stacks.cpp
  report_text.cpp
  ruling.cpp
  status.cpp
  text.cpp
  verdict_log.cpp
  wait_graph.cpp)

find_path(ACTORS_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
target_include_directories(actors_protocol SYSTEM PRIVATE "${ACTORS_XXHASH_INCLUDE_DIR}")

actors_add_layer(reduce ON protocol SOURCES
  copy.cpp
  finite.cpp
  kernels.cpp)
actors_vectorised_code(actors_reduce)

if(ACTORS_HAS_CUDA)
  set(cuda_sources cuda/cuda_gpu.cpp cuda/entry_points.cpp)
  set(cuda_libraries actors_cuda_headers CUDA::cudart_static)
else()
  set(cuda_sources cuda/no_cuda.cpp)
endif()
actors_add_layer(device ON reduce LIBRARIES dlpack::dlpack Hwloc::Hwloc ${cuda_libraries} SOURCES
  ${cuda_sources}
  block_copy.cpp
  budget.cpp
  buffer.cpp
  buffer_arena.cpp
  control_groups.cpp
  cores.cpp
  device_context.cpp
  device_report.cpp
  device_state.cpp
  dlpack.cpp
  host_memory.cpp
  machine.cpp
  pool.cpp
  selection.cpp
  text.cpp
  topology.cpp)

# UCX is loaded at run time, so the build needs only its header.
find_path(ACTORS_UCX_INCLUDE_DIR ucp/api/ucp.h)
if(ACTORS_UCX_INCLUDE_DIR)
  set(ucx_sources ucx/ucx_api.cpp ucx/ucx_network.cpp)
else()
  set(ucx_sources ucx/no_ucx.cpp)
endif()
actors_add_layer(transport ON device LIBRARIES ${CMAKE_DL_LIBS} SOURCES
  ${ucx_sources}
  direct.cpp
  direct_folds.cpp
  distance.cpp
  internal_failure.cpp
  links.cpp
  mailbox/mailbox_transport.cpp
  routed_transport.cpp
  shared/counted_channel.cpp
  shared/domain_board.cpp
  shared/domain_channel.cpp
  shared/flat_channel.cpp
  shared/host_arenas.cpp
  shared/host_segment.cpp
  shared/lending_channel.cpp
  shared/memory_file.cpp
  shared/segment_board.cpp
  shared/shared_transport.cpp
  slices.cpp)

if(ACTORS_UCX_INCLUDE_DIR)
  target_include_directories(actors_transport SYSTEM PRIVATE "${ACTORS_UCX_INCLUDE_DIR}")
endif()

actors_add_layer(stacks ON transport LIBRARIES Libbacktrace::Libbacktrace SOURCES
  blocked_syscall.cpp
  body_thread.cpp
  function_name.cpp
  stack_cache.cpp
  symbols.cpp
  unwind.cpp)

# The header's folder may be GCC's own, whose other headers must not hide those of another compiler.
set(backtrace_view "${CMAKE_CURRENT_BINARY_DIR}/libbacktrace")
file(MAKE_DIRECTORY "${backtrace_view}")
file(CREATE_LINK "${Libbacktrace_HEADER}" "${backtrace_view}/backtrace.h" SYMBOLIC)
target_include_directories(actors_stacks SYSTEM PRIVATE "${backtrace_view}")

actors_add_layer(supervision ON transport SOURCES
  lead_supervisor.cpp
  link_watch.cpp
  long_phases.cpp
  loss_arbiter.cpp
  overlay.cpp
  ring.cpp
  straggler_watch.cpp
  supervisor.cpp
  wait_timer.cpp)

actors_add_layer(cluster ON supervision LIBRARIES Sodium::Sodium SOURCES
  ancestors.cpp
  cluster.cpp
  codec.cpp
  connection.cpp
  connection_table.cpp
  control_plane.cpp
  descriptors.cpp
  directions.cpp
  join_check.cpp
  join_member.cpp
  join_node.cpp
  join_root.cpp
  launcher.cpp
  launcher_variables.cpp
  loss_diagnosis.cpp
  output_flusher.cpp
  payload_connections.cpp
  payload_links.cpp
  payload_stalls.cpp
  peer_router.cpp
  pmi_store.cpp
  pmix_store.cpp
  rendezvous.cpp
  signal_name.cpp
  sockets.cpp)

actors_add_layer(collectives ON supervision LIBRARIES actors_stacks SOURCES
  buffer_claims.cpp
  call_rules.cpp
  calls.cpp
  cancel.cpp
  collective_queue.cpp
  communicator.cpp
  communicator_table.cpp
  engine.cpp
  engine_actor.cpp
  engine_stacks.cpp
  history.cpp
  host_reduction_schedule.cpp
  link_channel.cpp
  member.cpp
  open_channel.cpp
  pending_calls.cpp
  rank_context.cpp
  rank_verdicts.cpp
  reduction_schedule.cpp
  relay_writer.cpp
  request.cpp
  request_state.cpp
  schedule.cpp
  script_tracker.cpp
  span_index.cpp
  step_writer.cpp
  transfer_matcher.cpp
  transfer_matcher_cancel.cpp
  tree_agreement.cpp)

if(ACTORS_HAS_NCCL)
  set(nccl_sources nccl_api.cpp nccl_library.cpp)
else()
  set(nccl_sources no_nccl.cpp)
endif()
actors_add_layer(gpu ON collectives SOURCES
  ${nccl_sources}
  captured_graph.cpp
  device_call.cpp
  device_call_order.cpp
  device_graph.cpp
  device_op.cpp
  device_queue.cpp
  launcher.cpp
  link_handshake.cpp
  link_mail.cpp
  link_table.cpp
  op_queue.cpp
  op_transfers.cpp
  op_watch.cpp
  staging.cpp)

# Packing neighbouring fields into vectors makes a call wait for its own stores.
foreach(layer transport collectives)
  target_compile_options(actors_${layer} PRIVATE -fno-tree-slp-vectorize)
endforeach()

actors_add_layer(messaging ON gpu SOURCES
  buffer_packer.cpp
  inbox_ledger.cpp
  inbox_router.cpp
  open_inbox.cpp
  run_handlers.cpp
  untyped_inbox.cpp)

actors_add_layer(diagnostics ON messaging LIBRARIES actors_cluster SOURCES
  signal_handlers.cpp
  status.cpp
  trace_file.cpp
  tracer.cpp
  wait_summary.cpp)

actors_add_layer(job ON diagnostics SOURCES
  dispatcher.cpp
  exit_watch.cpp
  group.cpp
  inbox_timer.cpp
  job.cpp
  job_setup.cpp
  local_rank.cpp
  options.cpp
  rank_task_queue.cpp
  run.cpp
  settings.cpp
  sized_thread.cpp
  system_report.cpp
  watchdog.cpp)
target_compile_definitions(actors_job PRIVATE ACTORS_VERSION="${PROJECT_VERSION}")

actors_add_layer(announce ON job SOURCES
  agreement_stream.cpp
  announced_job.cpp
  announced_rank.cpp
  announced_settings.cpp
  announcement.cpp
  announcer.cpp
  c_interface.cpp
  call_ledger.cpp
  crash_delay.cpp
  exit_action.cpp
  program_hooks.cpp
  program_thread.cpp
  thread_watch.cpp)

actors_add_layer(service ON job SOURCES
  failure.cpp
  process_table.cpp
  relay.cpp
  relay_ranks.cpp
  service_link.cpp)

actors_add_layer(patterns SOURCES
  chunk_streams.cpp
  chunked_all_reduce.cpp
  chunked_exchange.cpp
  halo_array.cpp
  halo_plan.cpp
  mesh.cpp
  partition.cpp
  placement.cpp
  region.cpp
  reshard.cpp
  reshard_plan.cpp
  sharded_array.cpp
  streamed_all_gather.cpp
  success.cpp
  typed.cpp)

# No healthy blocking call spends time in these.
foreach(layer device stacks supervision cluster diagnostics job service patterns)
  actors_cold_code(actors_${layer})
endforeach()

# All that is above is free of CAF, so the tests can also run it on plain threads.
add_library(actors_caf OBJECT
  src/actors/actor_waits.cpp
  src/actors/caf_driver.cpp
  src/actors/client_errors.cpp
  src/actors/control_broker.cpp
  src/actors/own_system.cpp
  src/actors/service.cpp
  src/actors/service_core.cpp)
actors_library_defaults(actors_caf)
set_target_properties(actors_caf PROPERTIES UNITY_BUILD ${ACTORS_UNITY})
actors_layer_view(actors view)
target_include_directories(actors_caf PUBLIC "${view}")
target_compile_definitions(actors_caf PUBLIC ACTORS_FIRST_TYPE_ID=${ACTORS_FIRST_TYPE_ID})
target_link_libraries(actors_caf PRIVATE actors_service CAF::core CAF::io)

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
target_link_libraries(actors PUBLIC Threads::Threads PRIVATE fmt::fmt CAF::core CAF::io Sodium::Sodium
  Hwloc::Hwloc Libbacktrace::Libbacktrace ${CMAKE_DL_LIBS})
foreach(layer IN LISTS layers ITEMS actors_caf)
  target_link_libraries(actors PRIVATE $<BUILD_INTERFACE:${layer}>)
endforeach()

# The standard library's and CAF's templates would be exported despite the hidden visibility.
if(BUILD_SHARED_LIBS)
  target_link_options(actors PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
  # Handlers for the ends of threads and of the process point into it.
  target_link_options(actors PRIVATE "LINKER:-z,nodelete")
  set_property(TARGET actors APPEND PROPERTY LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
endif()

# For programs that include actors/caf.hpp.
add_library(actors_with_caf INTERFACE)
add_library(actors::caf ALIAS actors_with_caf)
set_target_properties(actors_with_caf PROPERTIES EXPORT_NAME caf)
target_link_libraries(actors_with_caf INTERFACE actors CAF::core)
target_compile_definitions(actors_with_caf INTERFACE ACTORS_FIRST_TYPE_ID=${ACTORS_FIRST_TYPE_ID})

include(install.cmake)
