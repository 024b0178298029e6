# actors_add_layer(NAME [ON layer] SOURCES ... [LIBRARIES ...]) makes the object library actors_NAME
# of libactors/src/NAME. Its sources include "NAME/file.hpp" through a folder that holds only a link
# to that layer, so a layer that includes one which it is not built on does not compile.

function(actors_layer_view name result)
  set(view "${PROJECT_BINARY_DIR}/libactors/layers/${name}")
  file(MAKE_DIRECTORY "${view}")
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/libactors/src/${name}" "${view}/${name}" SYMBOLIC)
  set(${result} "${view}" PARENT_SCOPE)
endfunction()

function(actors_add_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "ON" "SOURCES;LIBRARIES")
  actors_layer_view(${name} view)
  list(TRANSFORM layer_SOURCES PREPEND "${PROJECT_SOURCE_DIR}/libactors/src/${name}/")

  add_library(actors_${name} OBJECT ${layer_SOURCES})
  actors_library_defaults(actors_${name})
  set_target_properties(actors_${name} PROPERTIES UNITY_BUILD ${ACTORS_UNITY} UNITY_BUILD_BATCH_SIZE 0)
  target_include_directories(actors_${name} PUBLIC "${view}" "${PROJECT_SOURCE_DIR}/libactors/include")
  target_link_libraries(actors_${name} PUBLIC Threads::Threads fmt::fmt ${layer_LIBRARIES})
  if(layer_ON)
    target_link_libraries(actors_${name} PUBLIC actors_${layer_ON})
  endif()
  set_property(GLOBAL APPEND PROPERTY actors_layers actors_${name})
endfunction()

function(actors_library_defaults target)
  actors_target_defaults(${target})
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON)
endfunction()
