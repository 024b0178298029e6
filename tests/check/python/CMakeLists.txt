# Python cannot load an instrumented library.
if(ACTORS_SANITIZE OR NOT ACTORS_BUILD_APPS)
  return()
endif()
if(NOT BUILD_SHARED_LIBS)
  actors_add_skipped_test(pytorch "it needs the shared library")
  return()
endif()

add_test(NAME pytorch COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/run" "${PROJECT_BINARY_DIR}")
set_tests_properties(pytorch PROPERTIES TIMEOUT 900 SKIP_RETURN_CODE ${skip_status})
