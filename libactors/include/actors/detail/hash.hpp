#pragma once

#include <cstdint>
#include <string_view>

namespace actors::detail {

/// Scrambles `value`. It is a bijection, so different values never collide.
constexpr std::uint64_t scramble(std::uint64_t value) {
  value = (value ^ (value >> 32U)) * 0x9e3779b97f4a7c15U;
  value = (value ^ (value >> 29U)) * 0xbf58476d1ce4e5b9U;
  return value ^ (value >> 32U);
}

/// Extends the hash `seed` by `value`.
constexpr std::uint64_t mix(std::uint64_t seed, std::uint64_t value) {
  return scramble(seed * 0xd6e8feb86659fd93U + value + 1);
}

/// The hash of a type's name. It is slow but works at compile time.
constexpr std::uint64_t hash_name(std::string_view name) {
  std::uint64_t hash = name.size();
  for (char letter : name)
    hash = mix(hash, static_cast<unsigned char>(letter));
  return hash;
}

} // namespace actors::detail
