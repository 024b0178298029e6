#pragma once

#include "cluster/cluster.hpp"

namespace actors::detail {

/// Fills in the address and the secret of a job whose launcher is to pass them on. Only a process's
/// first job waits for that; later ones use the same. Throws a `group_error` if process 0 does not
/// come or cannot be reached, and `usage_error` if the launcher does not serve.
void get_directions(join_settings& job);

/// The same for one job, through `store` and not its ticket's broadcast. What it returns holds the
/// port until process 0 listens.
[[nodiscard]] descriptor get_directions(join_settings& job, launcher_store& store);

} // namespace actors::detail
