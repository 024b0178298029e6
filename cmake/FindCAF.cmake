# Finds the C++ Actor Framework and defines CAF::core, and CAF::io if that is there. CAF 1.x has a
# package file of its own; Debian's 0.17.6 has none.

find_package(CAF CONFIG QUIET)
if(TARGET CAF::core)
  return()
endif()

find_path(CAF_INCLUDE_DIR caf/actor_system.hpp)
find_library(CAF_core_LIBRARY caf_core)
find_library(CAF_io_LIBRARY caf_io)
include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(CAF REQUIRED_VARS CAF_core_LIBRARY CAF_INCLUDE_DIR
  REASON_FAILURE_MESSAGE "On Debian, install libcaf-dev.")

foreach(caf_part core io)
  if(CAF_FOUND AND CAF_${caf_part}_LIBRARY)
    add_library(CAF::${caf_part} UNKNOWN IMPORTED)
    set_target_properties(CAF::${caf_part} PROPERTIES
      IMPORTED_LOCATION "${CAF_${caf_part}_LIBRARY}"
      INTERFACE_INCLUDE_DIRECTORIES "${CAF_INCLUDE_DIR}")
  endif()
endforeach()
