# Finds the optional CUDA toolkit and NCCL's header. The runtime is linked statically and NCCL is
# loaded at run time, so a build that has them still runs where they are missing. No kernel is
# compiled, so nvcc is not used.

set(ACTORS_CUDA AUTO CACHE STRING "Build with CUDA: AUTO, ON or OFF")
set_property(CACHE ACTORS_CUDA PROPERTY STRINGS AUTO ON OFF)

set(ACTORS_HAS_CUDA OFF)
set(ACTORS_HAS_NCCL OFF)
if(ACTORS_CUDA STREQUAL "AUTO")
  find_package(CUDAToolkit 11.8 QUIET)
elseif(ACTORS_CUDA)
  find_package(CUDAToolkit 11.8 REQUIRED)
endif()

if(ACTORS_CUDA AND TARGET CUDA::cudart_static)
  set(ACTORS_HAS_CUDA ON)
  find_path(ACTORS_NCCL_INCLUDE_DIR nccl.h
    HINTS ${CUDAToolkit_INCLUDE_DIRS} ENV NCCL_HOME ENV NCCL_ROOT PATH_SUFFIXES include)
  add_library(actors_cuda_headers INTERFACE)
  target_include_directories(actors_cuda_headers SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})
  if(ACTORS_NCCL_INCLUDE_DIR)
    # A header from before 2.14 lacks ncclCommFinalize.
    file(STRINGS "${ACTORS_NCCL_INCLUDE_DIR}/nccl.h" actors_nccl_is_recent REGEX ncclCommFinalize)
  endif()
  if(actors_nccl_is_recent)
    set(ACTORS_HAS_NCCL ON)
    target_include_directories(actors_cuda_headers SYSTEM INTERFACE "${ACTORS_NCCL_INCLUDE_DIR}")
  endif()
endif()
message(STATUS "libactors: CUDA ${ACTORS_HAS_CUDA}, NCCL ${ACTORS_HAS_NCCL}")
