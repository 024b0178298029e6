#pragma once

// A model of a machine's caches, which counts the cache lines that move between its domains. One
// thread plays all ranks. Code that is compiled with -fsanitize=thread reports its accesses here,
// in place of the sanitizer's runtime, and so does memcpy.

#include <cstddef>

namespace line_tracker {

inline constexpr int nobody = -1;

/// What follows is done by a core of `domain`, or is not counted.
void act_as(int domain);

/// A read crosses if the line is only in other domains, and a write if it is in any other.
void read(const void* start, std::size_t bytes);
void write(const void* start, std::size_t bytes);

/// The crossings since it was last called.
std::size_t take_crossings();

} // namespace line_tracker
