# The Python package, as the component "python", which only a wheel and the tests install.

# scripts/build-wheel starts here to pack a library that is built already.
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  cmake_minimum_required(VERSION 3.25)
  project(actors-python LANGUAGES NONE)
  file(REAL_PATH "${ACTORS_LIBRARY}" library)
elseif(BUILD_SHARED_LIBS)
  set(library "$<TARGET_FILE:actors>")
else()
  return()
endif()

install(DIRECTORY libactors DESTINATION . COMPONENT python EXCLUDE_FROM_ALL
  PATTERN __pycache__ EXCLUDE)
install(PROGRAMS "${library}" DESTINATION libactors RENAME libactors.so
  COMPONENT python EXCLUDE_FROM_ALL)
