#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

namespace property {

/// How many random programs a test tries: ACTORS_TEST_PROGRAMS, or 400.
std::uint64_t program_count();

/// Calls `try_seed` with `count` seeds from ACTORS_TEST_SEED on, and counts what it returns.
std::map<std::string, int> try_seeds(std::uint64_t count,
                                     const std::function<std::string(std::uint64_t)>& try_seed);

} // namespace property
