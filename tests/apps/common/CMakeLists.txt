add_library(app_test_support STATIC checks.cpp held_job.cpp mutation.cpp)
actors_test_defaults(app_test_support)
target_link_libraries(app_test_support PUBLIC actors_app)
set_target_properties(app_test_support PROPERTIES UNITY_BUILD ${ACTORS_UNITY})
