find_package(ZLIB REQUIRED)

# What the simulation and fitting programs share: command lines, files, plots, checkpoints and the
# job around them.
add_library(actors_app STATIC
  checkpoint_reader.cpp
  command_line.cpp
  file.cpp
  joint_file.cpp
  plot.cpp
  program.cpp
  recovery.cpp
  replacement.cpp
  save_signals.cpp
  text.cpp
  text_stream.cpp)
actors_target_defaults(actors_app)
set_target_properties(actors_app PROPERTIES UNITY_BUILD ${ACTORS_UNITY})
target_include_directories(actors_app PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}/..")
target_link_libraries(actors_app PUBLIC actors::actors fmt::fmt PRIVATE CLI11::CLI11 ZLIB::ZLIB)
target_compile_definitions(actors_app PRIVATE ACTORS_VERSION="${PROJECT_VERSION}")
actors_startup_code(actors_app)
