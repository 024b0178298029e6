# `cpack -G DEB` in the build folder makes one package of the library, its headers and the programs.
# The benchmark's MPI workers are left out, since they would make it depend on two MPIs. The layers
# of `actors check` link none, so they are in it.

install(FILES LICENSE README.md TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME libactors)
set(CPACK_PACKAGE_CONTACT "The libactors maintainers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_COMPONENTS_ALL Unspecified)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libcaf-dev, libpmix2, libucx0, libunwind8")
if(NOT BUILD_SHARED_LIBS)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libcaf-dev, libfmt-dev, libhwloc-dev, libsodium-dev")
endif()
# With this, CPack has the package refresh the loader's cache.
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
include(CPack)
