#pragma once

#include "device/buffer_arena.hpp"
#include "protocol/placement.hpp"
#include "transport/arena_view.hpp"
#include "transport/descriptor.hpp"

#include <memory>

namespace actors::detail {

/// The arenas of a host's processes, of which this one can write only to its own. They are empty
/// unless the job shares its buffers.
struct host_arenas {
  /// Maps them from the memory of the `host_segment`. Throws `error`, with what is needed.
  static host_arenas open(const descriptor& memory, const placement& where);

  /// It keeps all of them mapped.
  std::shared_ptr<buffer_arena> own;
  arena_view view;
};

} // namespace actors::detail
