# Everything but the command line and the ranks' start-up, so that tests can link it.
add_library(actors_pauli STATIC
  circuit/channels.cpp
  circuit/controlled_gate.cpp
  circuit/experiment.cpp
  circuit/kicked_ising.cpp
  circuit/noise.cpp
  circuit/rotation_list.cpp
  circuit/standard_gates.cpp
  circuit/unitary.cpp
  cli/checkpoint_writer.cpp
  cli/memory_budget.cpp
  cli/operator_file.cpp
  cli/problem.cpp
  cli/progress_bar.cpp
  cli/published.cpp
  cli/saved_job.cpp
  device/device_redistributor.cpp
  device/device_store.cpp
  device/device_terms.cpp
  device/route_map.cpp
  engine/chunk_pool.cpp
  engine/clifford_frame.cpp
  engine/column_index.cpp
  engine/coset_table.cpp
  engine/fusion.cpp
  engine/host_store.cpp
  engine/key_matcher.cpp
  engine/operation_source.cpp
  engine/partition.cpp
  engine/pauli_operator.cpp
  engine/propagation.cpp
  engine/selection.cpp
  engine/stage.cpp
  engine/tables.cpp
  input/braket_pragma.cpp
  input/cirq_notation.cpp
  input/classical_control.cpp
  input/coefficient.cpp
  input/expression.cpp
  input/gate_expander.cpp
  input/gate_table.cpp
  input/lexer.cpp
  input/noise_reader.cpp
  input/observable_reader.cpp
  input/qasm_reader.cpp
  input/qiskit_notation.cpp
  input/quantity.cpp
  input/register_table.cpp
  input/reset_check.cpp
  input/state_reader.cpp
  input/term_collector.cpp
  input/text_file.cpp)
actors_target_defaults(actors_pauli)
set_target_properties(actors_pauli PROPERTIES UNITY_BUILD ${ACTORS_UNITY})
target_include_directories(actors_pauli PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_include_directories(actors_pauli SYSTEM PRIVATE "${ACTORS_XXHASH_INCLUDE_DIR}")
target_link_libraries(actors_pauli PUBLIC actors_app PRIVATE nlohmann_json::nlohmann_json)
actors_startup_code(actors_pauli input/noise_reader.cpp)

add_library(actors_pauli_cli STATIC
  cli/checkpointer.cpp
  cli/command_line.cpp
  cli/job.cpp
  cli/live_run.cpp
  cli/report.cpp
  cli/report_csv.cpp
  cli/report_json.cpp
  cli/report_svg.cpp
  cli/report_text.cpp
  cli/scheduler.cpp
  cli/shared_problem.cpp
  cli/store_maker.cpp)
actors_target_defaults(actors_pauli_cli)
set_target_properties(actors_pauli_cli PROPERTIES UNITY_BUILD ${ACTORS_UNITY})
target_link_libraries(actors_pauli_cli PUBLIC actors_pauli PRIVATE nlohmann_json::nlohmann_json)
actors_startup_code(actors_pauli_cli)

# nvcc's code cannot be instrumented, so a sanitized build does not look for it.
if(ACTORS_HAS_CUDA AND NOT ACTORS_SANITIZE)
  include(CheckLanguage)
  check_language(CUDA)
endif()
if(ACTORS_HAS_CUDA AND NOT ACTORS_SANITIZE AND CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
  add_library(actors_pauli_cuda STATIC device/cuda_back_end.cu)
  target_compile_features(actors_pauli_cuda PRIVATE cuda_std_17)
  # Fused multiply-adds would make the coefficients differ from the CPU's.
  target_compile_options(actors_pauli_cuda PRIVATE --fmad=false)
  target_link_libraries(actors_pauli_cuda PRIVATE CUDA::cudart_static)
else()
  add_library(actors_pauli_cuda STATIC device/no_cuda_back_end.cpp)
  actors_target_defaults(actors_pauli_cuda)
endif()
target_include_directories(actors_pauli_cuda PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")

actors_add_program(actors-pauli main.cpp)
target_link_libraries(actors-pauli PRIVATE actors_pauli_cli actors_pauli_cuda)
actors_startup_code(actors-pauli)
