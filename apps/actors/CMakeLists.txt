actors_add_program(actors-command
  check.cpp children.cpp executable.cpp explain.cpp main.cpp relay.cpp run.cpp)
file(RELATIVE_PATH to_checks "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}/actors")
set_target_properties(actors-command PROPERTIES OUTPUT_NAME actors ACTORS_CHECK_FOLDER "${to_checks}")
target_compile_definitions(actors-command PRIVATE
  ACTORS_VERSION="${PROJECT_VERSION}" ACTORS_CHECK_FOLDER="${to_checks}")
target_include_directories(actors-command PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}/..")
# Before glibc 2.34, openpty is in libutil.
target_link_libraries(actors-command PRIVATE actors::actors CLI11::CLI11 util)
actors_startup_code(actors-command main.cpp)
