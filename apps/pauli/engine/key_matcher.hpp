#pragma once

#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <span>
#include <vector>

namespace pauli {

/// Finds the equal ones among random keys, with a chained hash table.
///
/// Whether a key has a match cannot be predicted, so no loop branches on it. All keys enter the
/// table first. Then all that are not the first in their chain walk along it together, a link in
/// each round, until they meet an equal key or the end.
class key_matcher {
public:
  static constexpr std::uint32_t none = ~std::uint32_t{0};

  /// The positions of a key and of the last one before it that is equal.
  struct match {
    std::uint32_t own;
    std::uint32_t other;
  };

  explicit key_matcher(std::pmr::memory_resource& memory)
      : keys_{&memory}, slots_{&memory}, links_{&memory}, walkers_{&memory}, matches_{&memory} {}

  /// Where to write `count` keys.
  std::uint32_t* room_for(std::size_t count);

  /// The matches among those keys, in no particular order.
  std::span<match> find();

  /// The position before this one in its chain, or `none`. Equal keys are in the same chain.
  std::uint32_t before(std::uint32_t position) const { return links_[position]; }

private:
  std::span<match> enter();

  std::uint32_t count_ = 0;
  std::pmr::vector<std::uint32_t> keys_;
  /// The last position in each chain.
  std::pmr::vector<std::uint32_t> slots_;
  std::pmr::vector<std::uint32_t> links_;
  /// Keys that may yet have a match, each with the next one to compare it with.
  std::pmr::vector<match> walkers_;
  std::pmr::vector<match> matches_;
};

} // namespace pauli
