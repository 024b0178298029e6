# Compiler settings that every target of this project shares. None of them reaches a user's targets.

option(ACTORS_WARNINGS_AS_ERRORS "Treat compiler warnings as errors" OFF)
option(ACTORS_UNITY "Compile each layer and test program as one file, which is much faster" ON)
set(ACTORS_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")

# Where the optimiser gains nothing, these can lower its level to shorten the build. They come after
# the build type's flags, except in a Debug build. The preset "dev" sets all three.
set(ACTORS_COLD_FLAGS "" CACHE STRING "Flags for library code that is on no hot path, such as -O1")
set(ACTORS_STARTUP_FLAGS "" CACHE STRING "Flags for code that parses flags or prints, such as -O0")
set(ACTORS_TEST_FLAGS "" CACHE STRING "Flags for the tests and the examples, such as -Og")

function(actors_target_defaults target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF)
  # Fused multiply-adds would make results depend on the instruction set.
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion -Wnon-virtual-dtor
    -ffp-contract=off)
  # g++ 12 reports an overlap in "text" + std::string where there is none.
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    target_compile_options(${target} PRIVATE -Wno-restrict)
  endif()
  if(ACTORS_WARNINGS_AS_ERRORS)
    target_compile_options(${target} PRIVATE -Werror)
  endif()
  if(ACTORS_SANITIZE)
    # The check of dynamic types opens a pipe, and so accuses a process that has no descriptor left.
    target_compile_options(${target} PRIVATE
      -fsanitize=${ACTORS_SANITIZE} -fno-sanitize=vptr -fno-sanitize-recover=all -fno-omit-frame-pointer)
    target_link_options(${target} PRIVATE -fsanitize=${ACTORS_SANITIZE})
  endif()
endfunction()

# actors_append_flags(FLAGS TARGET [SOURCE...]) applies to the whole target if no source is named.
function(actors_append_flags flags target)
  separate_arguments(options UNIX_COMMAND "${flags}")
  list(TRANSFORM options REPLACE "^.+$" "$<$<NOT:$<CONFIG:Debug>>:\\0>")
  if(ARGN)
    set_property(SOURCE ${ARGN} TARGET_DIRECTORY ${target} APPEND PROPERTY COMPILE_OPTIONS ${options})
    set_property(SOURCE ${ARGN} TARGET_DIRECTORY ${target} PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
  else()
    target_compile_options(${target} PRIVATE ${options})
  endif()
endfunction()

# Each of these three takes TARGET [SOURCE...].
function(actors_cold_code target)
  actors_append_flags("${ACTORS_COLD_FLAGS}" ${target} ${ARGN})
endfunction()

function(actors_startup_code target)
  actors_append_flags("${ACTORS_STARTUP_FLAGS}" ${target} ${ARGN})
  # A precompiled header serves only one level of optimisation.
  if(ARGN)
    set_property(SOURCE ${ARGN} TARGET_DIRECTORY ${target} PROPERTY SKIP_PRECOMPILE_HEADERS ON)
  else()
    set_property(TARGET ${target} PROPERTY DISABLE_PRECOMPILE_HEADERS ON)
  endif()
endfunction()

function(actors_test_code target)
  actors_append_flags("${ACTORS_TEST_FLAGS}" ${target} ${ARGN})
endfunction()

# Debian builds packages with -O2, at which g++ 12 vectorises no loop of unknown length.
function(actors_vectorised_code target)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    target_compile_options(${target} PRIVATE -ftree-vectorize -fvect-cost-model=dynamic)
  endif()
endfunction()

# An installed program that finds the library beside it, wherever the prefix is moved.
function(actors_add_program name)
  add_executable(${name} ${ARGN})
  actors_target_defaults(${name})
  file(RELATIVE_PATH to_library "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
  set_target_properties(${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin"
    UNITY_BUILD ${ACTORS_UNITY}
    INSTALL_RPATH "$ORIGIN/${to_library}")
  install(TARGETS ${name})
endfunction()
