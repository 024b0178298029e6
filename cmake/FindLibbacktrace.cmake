# Defines Libbacktrace::Libbacktrace. GCC ships it in its own folders, where Clang finds the library
# but not the header.

execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-file-name=libbacktrace.a
  OUTPUT_VARIABLE beside_compiler OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
cmake_path(GET beside_compiler PARENT_PATH compiler_folder)
find_library(Libbacktrace_LIBRARY backtrace HINTS "${compiler_folder}")
find_file(Libbacktrace_HEADER backtrace.h HINTS "${compiler_folder}/include")

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(Libbacktrace REQUIRED_VARS Libbacktrace_LIBRARY Libbacktrace_HEADER)

if(Libbacktrace_FOUND AND NOT TARGET Libbacktrace::Libbacktrace)
  add_library(Libbacktrace::Libbacktrace UNKNOWN IMPORTED)
  set_target_properties(Libbacktrace::Libbacktrace PROPERTIES IMPORTED_LOCATION "${Libbacktrace_LIBRARY}")
endif()
