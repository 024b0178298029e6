# Each example is a test too: it must end well and print what is expected.
function(actors_add_example name expected)
  add_executable(${name} ${name}.cpp)
  actors_target_defaults(${name})
  actors_test_code(${name})
  target_link_libraries(${name} PRIVATE actors::actors ${ARGN})
  add_test(NAME example-${name} COMMAND sh -c "\"$0\" && echo ended well" $<TARGET_FILE:${name}>)
  set_tests_properties(example-${name} PROPERTIES
    PASS_REGULAR_EXPRESSION "${expected}.*ended well" TIMEOUT 120)
endfunction()

actors_add_example(integrate "pi is about 3.141592654")
# Dijkstra's algorithm gives this distance.
set(distance "^vertex 9999 is 72 away")
actors_add_example(shortest_paths "${distance}")
if(ACTORS_BUILD_APPS)
  add_test(NAME example-shortest_paths-on-processes
    COMMAND sh -c "\"$0\" run -n 3 \"$1\" && echo ended well"
      $<TARGET_FILE:actors-command> $<TARGET_FILE:shortest_paths>)
  set_tests_properties(example-shortest_paths-on-processes PROPERTIES
    PASS_REGULAR_EXPRESSION "${distance}.*ended well" TIMEOUT 120)
endif()
actors_add_example(out_of_step "^rank 2 is out of step at call 2 on communicator \"world\"")
actors_add_example(deadlock "^deadlock: rank 3 is out of step")
actors_add_example(announce "^rank 0 has summed")
actors_add_example(declared_protocol "rank 1 broke the declared protocol")
actors_add_example(many_ranks "10000 ranks, whose numbers add up to 49995000")
actors_add_example(send_values "^2 routes of 1 stop")
actors_add_example(share_files "^0 lines")
actors_add_example(smooth "^3 3 0 1 1 1 0 0 0 3 ")
actors_add_example(recover "ranks finished")
actors_add_example(submit "the total is 6000")
actors_add_example(caf_service "power 13: rank 2 failed.*power 1: 5050" actors::caf)
# It sends requests in a way that both CAF 0.17 and 1.x have.
target_compile_options(caf_service PRIVATE -Wno-deprecated-declarations)
set(found "\\(40, 7\\) \\(41, 7\\) \\(40, 8\\) are the nearest")
actors_add_example(nearest "${found}.*rank 0 failed.*restarted with 4 ranks.*${found}" actors::caf)
set_tests_properties(example-nearest PROPERTIES ENVIRONMENT ACTORS_RANKS=4)
target_compile_options(nearest PRIVATE -Wno-deprecated-declarations)
actors_startup_code(nearest nearest.cpp)
if(ACTORS_BUILD_APPS)
  add_test(NAME example-nearest-on-processes COMMAND sh -c "\"$0\" run -n 4 \"$1\" && echo ended well"
    $<TARGET_FILE:actors-command> $<TARGET_FILE:nearest>)
  set_tests_properties(example-nearest-on-processes PROPERTIES TIMEOUT 120 PASS_REGULAR_EXPRESSION
    "${found}.*rank 0 is lost.*signal 9.*restarted with 3 ranks.*${found}.*ended well")
endif()
actors_add_example(on_device "plan \"gradients\".*the largest gradient is 3.0")
set_tests_properties(example-on_device PROPERTIES ENVIRONMENT ACTORS_DEVICE=cpu)

add_subdirectory(linear)
