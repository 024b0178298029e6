#pragma once

#include "engine/fusion.hpp"
#include "engine/generator.hpp"
#include "engine/term.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace pauli {

/// A `fusion`, in the forms that the loops need.
template <std::size_t Words>
class prepared_fusion {
public:
  explicit prepared_fusion(fusion planned) : plan_{std::move(planned)} {
    std::ranges::transform(plan_.products, products_.begin(), hashed<Words>);
    for (std::size_t member = 0; member < plan_.pivots.size(); ++member) {
      basis_.emplace_back(plan_.products[std::size_t{1} << member]);
      pivots_[member] = {plan_.pivots[member] / 64, std::uint64_t{1} << plan_.pivots[member] % 64};
      hashes_[member] = key_of(basis_.back().string.hash);
    }
  }

  const fusion& plan() const { return plan_; }
  std::span<const generator<Words>> basis() const { return basis_; }
  const hashed_string<Words>& product(std::size_t index) const { return products_[index]; }

  /// The same for the hashes of all strings in a coset.
  std::uint32_t key_of(std::uint32_t hash) const {
    for (std::uint32_t each : hashes_)
      hash = std::min(hash, hash ^ each);
    return hash;
  }

  /// The product by which two strings differ, if they are in one coset.
  unsigned product_between(const fixed_string<Words>& left,
                           const fixed_string<Words>& right) const {
    unsigned index = 0;
    for (std::size_t member = pivots_.size(); member-- > 0;) {
      auto [word, bit] = pivots_[member];
      index = 2 * index + static_cast<unsigned>(((left[word] ^ right[word]) & bit) != 0);
    }
    return index;
  }

  fusion::layout layout_of(const fixed_string<Words>& bits, const fusion::group& own) {
    std::size_t parities = x_meets_z(bits, bits);
    for (const generator<Words>& member : basis_)
      parities = 4 * parities + 2 * x_meets_z(bits, member.string.bits) +
                 x_meets_z(member.string.bits, bits);
    std::optional<fusion::layout>& known = layouts_[parities];
    if (!known) [[unlikely]]
      known = plan_.layout_of(bits, own);
    return *known;
  }

private:
  fusion plan_;
  std::vector<generator<Words>> basis_;
  std::array<hashed_string<Words>, fusion::most_products> products_{};
  std::array<std::pair<std::size_t, std::uint64_t>, fusion::most_dimensions> pivots_{};
  /// A basis of the products' hashes. No later one has the highest bit of an earlier one.
  std::array<std::uint32_t, fusion::most_dimensions> hashes_{};
  /// Those that have come up, by the parities that they depend on.
  std::array<std::optional<fusion::layout>, 2U << 2 * fusion::most_dimensions> layouts_{};
};

} // namespace pauli
