#pragma once

#include "actors/communicator.hpp"

#include <vector>

namespace actors::detail {

/// One instruction of a declared protocol. It is followed by the next, unless it says otherwise.
struct script_line {
  enum action : std::uint8_t {
    /// Takes one call with this operation, element type and label.
    take,
    /// Goes on both with the next line and with line `target`.
    fork,
    /// Goes on with line `target`.
    jump,
  };

  action what = take;
  std::size_t target = 0;
  operation call = operation::barrier;
  const element_type* type = nullptr;
  std::string_view label = {};
};

using script = std::vector<script_line>;

/// Checks this rank's further collectives on `ranks` against `lines`.
ACTORS_EXPORT void start_following(const communicator& ranks, script lines);

/// Stops checking, unless the protocol is unfinished: then the next call breaks it, or the return.
ACTORS_EXPORT void stop_following(const communicator& ranks);

} // namespace actors::detail
