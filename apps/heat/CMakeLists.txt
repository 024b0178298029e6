find_package(PNG REQUIRED)

# What the benchmark on MPI shares with the program, so that both run the same machine code.
add_library(actors_heat_kernel STATIC block.cpp kernel.cpp)
actors_target_defaults(actors_heat_kernel)
set_target_properties(actors_heat_kernel PROPERTIES UNITY_BUILD ${ACTORS_UNITY})
actors_vectorised_code(actors_heat_kernel)

# The files that it reads and writes, so that tests can link them.
add_library(actors_heat_files STATIC checkpoint.cpp field.cpp picture.cpp)
actors_target_defaults(actors_heat_files)
set_target_properties(actors_heat_files PROPERTIES UNITY_BUILD ${ACTORS_UNITY})
target_link_libraries(actors_heat_files PUBLIC actors_app PNG::PNG)

actors_add_program(actors-heat command_line.cpp job.cpp main.cpp solver.cpp start.cpp wavefront.cpp)
target_link_libraries(actors-heat PRIVATE actors_heat_files actors_heat_kernel)

# nvcc's code cannot be instrumented, so a sanitized build does not look for it.
if(ACTORS_HAS_CUDA AND NOT ACTORS_SANITIZE)
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    enable_language(CUDA)
    add_library(actors_heat_gpu_kernel STATIC kernel.cu)
    target_compile_options(actors_heat_gpu_kernel PRIVATE --fmad=false)
    target_link_libraries(actors_heat_gpu_kernel PRIVATE CUDA::cudart_static)
    target_link_libraries(actors-heat PRIVATE actors_heat_gpu_kernel)
    target_compile_definitions(actors-heat PRIVATE HEAT_HAS_GPU_KERNEL)
  endif()
endif()
