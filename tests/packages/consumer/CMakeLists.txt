# A project outside libactors. With ACTORS_GIT_URL it builds the library itself.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(ACTORS_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(actors GIT_REPOSITORY "${ACTORS_GIT_URL}" GIT_TAG main)
  FetchContent_MakeAvailable(actors)
else()
  find_package(actors REQUIRED)
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE actors::actors)

if(WITH_CUDA)
  set(CMAKE_CUDA_ARCHITECTURES 90)
  enable_language(CUDA)
  target_sources(consumer PRIVATE kernel.cu)
  set_target_properties(consumer PROPERTIES CUDA_ARCHITECTURES 90)
endif()
