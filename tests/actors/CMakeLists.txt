actors_add_test(service LABELS quick
  SOURCES service_test.cpp LIBRARIES job_support actors::caf CAF::io)
# It sends requests in the one way that both CAF 0.17 and 1.x have.
target_compile_options(test-service PRIVATE -Wno-deprecated-declarations)
# CAF's templates are slow to optimise at any level.
actors_startup_code(test-service service_test.cpp)

if(ACTORS_BUILD_APPS)
  actors_add_test(service-scenes SOURCES service_scenes_test.cpp LIBRARIES job_support actors::caf)
  add_dependencies(test-service-scenes actors-command)
  target_compile_options(test-service-scenes PRIVATE -Wno-deprecated-declarations)
  actors_startup_code(test-service-scenes service_scenes_test.cpp)
endif()

get_property(layers GLOBAL PROPERTY actors_layers)
actors_add_test(deaths LABELS quick
  SOURCES death_test.cpp LIBRARIES job_support ${layers} actors_caf CAF::core CAF::io)
actors_startup_code(test-deaths death_test.cpp)

actors_add_test(shortages SOURCES ../support/allocations.cpp shortage.cpp shortage_test.cpp
  LIBRARIES job_support actors::caf ${CMAKE_DL_LIBS})
target_compile_options(test-shortages PRIVATE -Wno-deprecated-declarations)
actors_startup_code(test-shortages)
