actors_add_program(actors-command children.cpp explain.cpp main.cpp relay.cpp run.cpp)
set_target_properties(actors-command PROPERTIES OUTPUT_NAME actors)
target_compile_definitions(actors-command PRIVATE ACTORS_VERSION="${PROJECT_VERSION}")
target_link_libraries(actors-command PRIVATE actors::actors CLI11::CLI11)
# Parsing flags needs no optimiser, which would take most of the build's time.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
