#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace actors::detail {

enum class launcher_kind : std::uint8_t {
  /// `actors run`, or the user by hand.
  actors,
  /// torchrun, or whatever else sets its variables.
  torch,
  /// It may pass a text between its processes, by PMIx or PMI-1.
  mpi,
};

/// The names of one launcher's variables. One that it does not have is empty.
struct launcher_variables {
  launcher_kind kind;
  const char* process;
  const char* processes = "";
  /// How many of them are on this host.
  const char* local_processes = "";
  /// How many hosts there are.
  const char* hosts = "";
  /// Together they tell one launch from another.
  std::array<const char*, 3> names = {"", "", ""};
  /// Whether the variables are really that launcher's, given that `process` is set.
  bool (*applies)() = [] { return true; };
};

/// The launcher that has started this process. It is null if there is none, or if the variables
/// were meant for an ancestor that has called `take_place`.
const launcher_variables* find_launcher();

/// Notes that this process is the one that the launcher meant, so that its children are not.
void take_place(const launcher_variables& launcher);

/// Throws `usage_error`, naming the variable, unless it is a whole number in that range.
int variable_number(const char* name, int least, int most);

bool is_variable_set(const char* name);

} // namespace actors::detail
