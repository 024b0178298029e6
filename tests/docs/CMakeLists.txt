add_test(NAME docs COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/check-code")
set_tests_properties(docs PROPERTIES LABELS quick)

# A sanitizer has reports of its own for a crash.
if(NOT ACTORS_BUILD_APPS OR NOT TARGET out_of_step OR ACTORS_SANITIZE)
  return()
endif()
add_executable(scenes scenes.cpp)
actors_target_defaults(scenes)
target_compile_options(scenes PRIVATE -O0 -g1)
target_link_libraries(scenes PRIVATE actors::actors)
add_test(NAME docs-outputs COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/check-outputs"
  "$<TARGET_FILE_DIR:actors-command>" "$<TARGET_FILE_DIR:scenes>" "$<TARGET_FILE_DIR:out_of_step>")
set_tests_properties(docs-outputs PROPERTIES TIMEOUT 900 ENVIRONMENT "ACTORS_DEVICE=cpu;ACTORS_RANKS=4")
