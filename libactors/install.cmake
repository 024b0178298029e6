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
  "${PROJECT_SOURCE_DIR}/cmake/FindSodium.cmake"
  "${PROJECT_SOURCE_DIR}/cmake/cuda_cxx20.cmake"
  DESTINATION "${package_folder}")

file(RELATIVE_PATH to_includes "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
set(static_libraries "")
if(NOT BUILD_SHARED_LIBS)
  set(static_libraries "-lcaf_io -lcaf_core -lfmt -lsodium -ldl")
  if(CAF_DIR)
    get_target_property(caf_library CAF::core LOCATION)
    cmake_path(GET caf_library PARENT_PATH caf_folder)
    string(PREPEND static_libraries "-L${caf_folder} -Wl,-rpath,${caf_folder} ")
  endif()
  if(ACTORS_HAS_CUDA)
    string(APPEND static_libraries " -L${CUDAToolkit_LIBRARY_DIR} -lcudart_static -ldl -lrt")
  endif()
endif()
configure_file("${PROJECT_SOURCE_DIR}/cmake/actors.pc.in" actors.pc @ONLY)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/actors.pc" DESTINATION "${pkg_config_folder}")
