find_package(NLopt REQUIRED)

# The readers and the engine, so that tests can link them.
add_library(actors_fit STATIC
  engine/curvature.cpp
  engine/estimate.cpp
  engine/event_store.cpp
  engine/first_guess.cpp
  engine/histogram.cpp
  engine/likelihood.cpp
  engine/minimiser.cpp
  engine/model.cpp
  engine/scratch_file.cpp
  input/csv_layout.cpp
  input/csv_reader.cpp
  input/csv_record.cpp
  input/number.cpp
  input/share_reader.cpp)
actors_target_defaults(actors_fit)
set_target_properties(actors_fit PROPERTIES UNITY_BUILD ${ACTORS_UNITY} UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(actors_fit PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(actors_fit PUBLIC actors_app PRIVATE NLopt::nlopt)

actors_add_program(actors-fit
  main.cpp
  cli/command_line.cpp
  cli/job.cpp
  cli/report.cpp
  cli/report_json.cpp
  cli/report_svg.cpp
  cli/report_text.cpp)
target_link_libraries(actors-fit PRIVATE actors_fit nlohmann_json::nlohmann_json)
actors_startup_code(actors-fit)
