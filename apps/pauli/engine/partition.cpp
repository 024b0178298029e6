#include "engine/partition.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <numeric>
#include <queue>
#include <random>
#include <utility>

namespace pauli {

// Each basis member is sent to zero by correcting the column of its pivot. No later member has that
// bit, so going through the basis backwards never spoils a correction already made.
partition::partition(const subspace& kernel, int qubits, std::size_t buckets) : buckets_{buckets} {
  // NOLINTNEXTLINE(bugprone-random-generator-seed): every rank must draw the same
  std::mt19937 random;
  std::size_t part_bits = 64 * words_for(qubits);
  std::vector<bucket_index> columns(2 * part_bits);
  for (std::size_t part : {std::size_t{0}, part_bits})
    for (bucket_index& column : std::span{columns}.subspan(part, qubits))
      column = static_cast<bucket_index>(random() & (buckets - 1));
  for (std::size_t index = kernel.dimension(); index-- > 0;) {
    const subspace::member& member = kernel.basis()[index];
    bucket_index value = 0;
    for_each_bit(member.bits, [&](std::size_t position) { value ^= columns[position]; });
    columns[member.pivot] ^= value;
  }
  function_ = linear_map<bucket_index>{columns};
}

// Every rank holds a partly filled chunk for every bucket, so many ranks need larger buckets.
std::size_t bucket_count(std::uint64_t terms, int ranks) {
  auto senders = static_cast<std::uint64_t>(ranks);
  std::uint64_t for_cache = terms / std::max<std::uint64_t>(4096, 256 * senders);
  std::uint64_t for_balance = std::clamp(terms / (64 * senders), 4 * senders, 16 * senders);
  return std::bit_ceil(std::min<std::uint64_t>(std::max(for_cache, for_balance), max_buckets));
}

std::vector<int> deal_buckets(std::span<const std::int64_t> sizes, int ranks) {
  std::vector<std::size_t> order(sizes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t index) { return std::pair{-sizes[index], index}; });

  using load = std::pair<std::int64_t, int>;
  std::priority_queue<load, std::vector<load>, std::greater<>> loads;
  for (int rank = 0; rank < ranks; ++rank)
    loads.emplace(0, rank);
  std::vector<int> owners(sizes.size());
  for (std::size_t bucket : order) {
    auto [terms, rank] = loads.top();
    loads.pop();
    owners[bucket] = rank;
    loads.emplace(terms + sizes[bucket], rank);
  }
  return owners;
}

} // namespace pauli
