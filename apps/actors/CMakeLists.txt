actors_add_program(actors-command children.cpp explain.cpp main.cpp relay.cpp run.cpp)
set_target_properties(actors-command PROPERTIES OUTPUT_NAME actors)
target_compile_definitions(actors-command PRIVATE ACTORS_VERSION="${PROJECT_VERSION}")
# Before glibc 2.34, openpty is in libutil.
target_link_libraries(actors-command PRIVATE actors::actors CLI11::CLI11 util)
actors_startup_code(actors-command main.cpp)
