# The check reads g++'s wording. With other compilers, usage_test.cpp still shows that misuses fail.
add_test(NAME misuse COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/check" "${CMAKE_CXX_COMPILER}")
set_tests_properties(misuse PROPERTIES LABELS quick TIMEOUT 120)
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set_tests_properties(misuse PROPERTIES DISABLED ON)
endif()
