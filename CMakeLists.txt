cmake_minimum_required(VERSION 3.25)
project(actors VERSION 0.1.0 LANGUAGES CXX
  DESCRIPTION "Rank actors with checked collectives")

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  option(BUILD_TESTING "Build the tests and the examples" ON)
endif()
option(BUILD_SHARED_LIBS "Build libactors as a shared library" ON)
option(ACTORS_BUILD_APPS "Build the programs" ${PROJECT_IS_TOP_LEVEL})

include(GNUInstallDirs)
include(cmake/target_defaults.cmake)

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

add_subdirectory(libactors)
if(ACTORS_BUILD_APPS)
  add_subdirectory(apps)
endif()
if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
