find_package(CLI11 REQUIRED)

add_subdirectory(pauli)
