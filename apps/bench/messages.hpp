#pragma once

#include "contender.hpp"

#include <actors/communicator.hpp>

namespace bench {

/// The message that is timed.
struct edge {
  std::int64_t from;
  std::int64_t to;
};

/// Times an inbox between two ranks beside its rivals, and prints a table or JSON. For processes,
/// it replaces this program with `actors run`, whose workers call it for threads.
void compare_messages(placement where, int rounds, bool as_json);

/// The seconds that `count` messages take from a plain CAF actor in rank 0's process to one in rank
/// 1's. Both ranks call it, and rank 0 has the result.
double time_plain_caf(const actors::communicator& world, std::int64_t count);

} // namespace bench
