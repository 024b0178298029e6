get_property(layers GLOBAL PROPERTY actors_layers)
actors_add_test(announce UNITY LABELS quick threads
  SOURCES interface_test.cpp LIBRARIES thread_driver ${layers})
# These run in one thread, where ThreadSanitizer only costs time.
if(NOT ACTORS_SANITIZE MATCHES thread)
  target_sources(test-announce PRIVATE agreement_test.cpp)
endif()

add_test(NAME announce-as-c COMMAND "${CMAKE_CXX_COMPILER}" -x c -std=c99 -Wall -Wextra -Wpedantic
  -Werror -fsyntax-only -include "${PROJECT_SOURCE_DIR}/libactors/include/actors/announce.h" /dev/null)

if(ACTORS_BUILD_APPS)
  add_executable(announced-scenes scenes.cpp)
  actors_target_defaults(announced-scenes)
  target_compile_options(announced-scenes PRIVATE -O0 -g1)
  target_link_libraries(announced-scenes PRIVATE actors::actors)
  actors_add_test(announced-jobs SOURCES scenes_test.cpp)
  add_dependencies(test-announced-jobs announced-scenes actors-command)
  target_compile_definitions(test-announced-jobs PRIVATE
    ACTORS_TEST_SCENES="$<TARGET_FILE:announced-scenes>")
endif()
