# The library, its headers, and the files by which CMake and pkg-config find it. They name its own
# files by relative paths, so an installed prefix can be moved.

include(CMakePackageConfigHelpers)
set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/actors")
set(pkg_config_folder "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

# A CAF outside the system's folders must be found from the installed library too.
set_target_properties(actors PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

install(TARGETS actors actors_with_caf EXPORT actors)
install(DIRECTORY include/actors TYPE INCLUDE)
install(EXPORT actors NAMESPACE actors:: FILE actorsTargets.cmake DESTINATION "${package_folder}")

configure_file("${PROJECT_SOURCE_DIR}/cmake/actorsConfig.cmake.in" actorsConfig.cmake @ONLY)
write_basic_package_version_file(actorsConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES
  "${CMAKE_CURRENT_BINARY_DIR}/actorsConfig.cmake"
  "${CMAKE_CURRENT_BINARY_DIR}/actorsConfigVersion.cmake"
  "${PROJECT_SOURCE_DIR}/cmake/FindCAF.cmake"
  "${PROJECT_SOURCE_DIR}/cmake/FindHwloc.cmake"
  "${PROJECT_SOURCE_DIR}/cmake/FindLibbacktrace.cmake"
  "${PROJECT_SOURCE_DIR}/cmake/FindSodium.cmake"
  "${PROJECT_SOURCE_DIR}/cmake/cuda_cxx20.cmake"
  DESTINATION "${package_folder}")

file(RELATIVE_PATH to_includes "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")

# A CAF outside the system's folders needs its own flags, to build and to run. One that is built in
# the same project has no folder yet.
set(caf_cflags "")
set(caf_search_flags "")
get_target_property(caf_is_installed CAF::core IMPORTED)
if(caf_is_installed)
  get_target_property(caf_includes CAF::core INTERFACE_INCLUDE_DIRECTORIES)
  foreach(folder IN LISTS caf_includes)
    if(NOT folder IN_LIST CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES)
      string(APPEND caf_cflags " -I${folder}")
    endif()
  endforeach()
  get_target_property(caf_library CAF::core LOCATION)
  cmake_path(GET caf_library PARENT_PATH caf_folder)
  if(NOT caf_folder IN_LIST CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES)
    set(caf_search_flags "-L${caf_folder} -Wl,-rpath,${caf_folder}")
  endif()
endif()

set(static_libraries "")
if(NOT BUILD_SHARED_LIBS)
  set(static_libraries "${caf_search_flags} -lcaf_io -lcaf_core -lfmt -lhwloc -lsodium -lbacktrace -ldl")
  if(ACTORS_HAS_CUDA)
    string(APPEND static_libraries " -L${CUDAToolkit_LIBRARY_DIR} -lcudart_static -ldl -lrt")
  endif()
endif()
foreach(package actors actors-caf)
  configure_file("${PROJECT_SOURCE_DIR}/cmake/${package}.pc.in" ${package}.pc @ONLY)
  install(FILES "${CMAKE_CURRENT_BINARY_DIR}/${package}.pc" DESTINATION "${pkg_config_folder}")
endforeach()
