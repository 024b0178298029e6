#pragma once

#include <cstdint>

namespace check {

/// Folds `value` into a hash, by the finalizer of SplitMix64. It is the same on all hosts.
constexpr std::uint64_t mix(std::uint64_t hash, std::uint64_t value) {
  hash = (hash ^ (hash >> 32)) * 0xd6e8'feb8'6659'fd93 + value + 0x9e37'79b9'7f4a'7c15;
  hash = (hash ^ (hash >> 30)) * 0xbf58'476d'1ce4'e5b9;
  hash = (hash ^ (hash >> 27)) * 0x94d0'49bb'1331'11eb;
  return hash ^ (hash >> 31);
}

template <class Range>
constexpr std::uint64_t mix_all(std::uint64_t hash, const Range& values) {
  for (auto value : values)
    hash = mix(hash, static_cast<std::uint64_t>(value));
  return hash;
}

} // namespace check
