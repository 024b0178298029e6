# CMake 3.25.1 does not know that nvcc has C++20, and refuses a .cu file that links a C++20 library.
# These are the variables that later versions set themselves.
if(CMAKE_VERSION VERSION_LESS 3.25.2)
  foreach(kind STANDARD EXTENSION)
    if(NOT DEFINED CMAKE_CUDA20_${kind}_COMPILE_OPTION)
      set(CMAKE_CUDA20_${kind}_COMPILE_OPTION -std=c++20 CACHE INTERNAL "")
    endif()
  endforeach()
endif()
