find_package(CLI11 REQUIRED)

add_subdirectory(actors)
add_subdirectory(bench)
add_subdirectory(check)
add_subdirectory(common)
add_subdirectory(fit)
add_subdirectory(heat)
add_subdirectory(pauli)
