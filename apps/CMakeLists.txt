find_package(CLI11 REQUIRED)

add_subdirectory(actors)
add_subdirectory(bench)
add_subdirectory(pauli)
