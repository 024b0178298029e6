#pragma once

#include "engine/linear_map.hpp"
#include "engine/subspace.hpp"

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace pauli {

using bucket_index = std::uint16_t;

inline constexpr std::size_t max_buckets = std::size_t{1} << 16;

/// A GF(2)-linear function that puts each string in one of 2^k buckets.
///
/// A rotation about G turns a string S into S and SG, so all new terms of a bucket belong in the
/// one bucket that differs from it by G's. The function is chosen to be zero on every generator of
/// a stage, which makes each bucket its own partner for that stage.
class partition {
public:
  /// A function that is zero on `kernel` and otherwise pseudo-random, the same on every rank.
  /// `buckets` is a power of two.
  partition(const subspace& kernel, int qubits, std::size_t buckets);

  bucket_index bucket_of(std::span<const std::uint64_t> bits) const { return function_(bits); }

  const linear_map<bucket_index>& function() const { return function_; }

  std::size_t buckets() const { return buckets_; }

private:
  linear_map<bucket_index> function_;
  std::size_t buckets_;
};

/// How many buckets keep each small enough for a core's cache and give every rank several.
std::size_t bucket_count(std::uint64_t terms, int ranks);

/// The rank for each bucket: the largest bucket left goes to the rank with the fewest terms.
std::vector<int> deal_buckets(std::span<const std::int64_t> sizes, int ranks);

} // namespace pauli
