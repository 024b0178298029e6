#pragma once

#include <filesystem>
#include <string>

namespace command {

/// The file that a shell would run for `name`. It throws if there is none.
std::filesystem::path find_executable(const std::string& name);

/// What a program's file says about preloading. A script has neither trait.
struct executable_traits {
  bool is_static = false;
  /// Whether it has a copy of MPI in it. A stripped one does not tell.
  bool contains_mpi = false;
};

executable_traits inspect_executable(const std::filesystem::path& path);

} // namespace command
