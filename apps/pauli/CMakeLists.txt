# Everything but the command line and the ranks' start-up, so that tests can link it.
add_library(actors_pauli STATIC
  circuit/kicked_ising.cpp
  circuit/rotation_list.cpp
  circuit/standard_gates.cpp
  cli/memory_budget.cpp
  cli/progress_bar.cpp
  cli/published.cpp
  engine/chunk_pool.cpp
  engine/clifford_frame.cpp
  engine/host_store.cpp
  engine/partition.cpp
  engine/pauli_operator.cpp
  engine/propagate.cpp
  engine/selection.cpp
  engine/stage.cpp
  engine/stage_planner.cpp
  input/expression.cpp
  input/gate_expander.cpp
  input/gate_table.cpp
  input/lexer.cpp
  input/observable_reader.cpp
  input/qasm_reader.cpp
  input/quantity.cpp
  input/register_table.cpp
  input/text_file.cpp)
actors_target_defaults(actors_pauli)
set_target_properties(actors_pauli PROPERTIES UNITY_BUILD ${ACTORS_UNITY})
target_include_directories(actors_pauli PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(actors_pauli PUBLIC actors_app)

actors_add_program(actors-pauli
  main.cpp
  cli/command_line.cpp
  cli/job.cpp
  cli/report_json.cpp
  cli/report_text.cpp)
target_link_libraries(actors-pauli PRIVATE actors_pauli nlohmann_json::nlohmann_json)
actors_startup_code(actors-pauli)
