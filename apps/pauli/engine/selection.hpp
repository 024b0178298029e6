#pragma once

#include <actors/actors.hpp>

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace pauli {

/// The bit at which a key's highest byte starts.
inline constexpr int top_byte_shift = 56;

using byte_histogram = std::array<std::int64_t, 256>;

/// Counts this rank's terms by the byte at bit `shift` of their key at the last level of
/// `boundary`. Only those count that equal `boundary` in all earlier levels and higher bytes.
/// It is asked for the bytes in order, from the highest of the first level.
using byte_counter =
    std::function<byte_histogram(std::span<const std::uint64_t> boundary, int shift)>;

/// The keys of `order_key` below which a term is not among the `limit` largest of all ranks, or
/// none if all terms are. Collective; this rank has `terms` terms, and `limit` is at least 1.
std::vector<std::uint64_t> find_boundary(actors::communicator& world, std::int64_t terms,
                                         std::int64_t limit, const byte_counter& count);

} // namespace pauli
