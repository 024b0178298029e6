#include "engine/fusion.hpp"

#include "engine/stage.hpp"
#include "engine/subspace.hpp"

#include <algorithm>
#include <functional>
#include <span>
#include <utility>
#include <variant>

namespace pauli {

namespace {

unsigned index_of(const bit_string& product, std::span<const std::size_t> pivots) {
  unsigned index = 0;
  for (std::size_t member = 0; member < pivots.size(); ++member)
    index |= static_cast<unsigned>(test_bit(product, pivots[member])) << member;
  return index;
}

void list_products(fusion& fused, const subspace& span) {
  for (const subspace::member& each : span.basis())
    fused.pivots.push_back(each.pivot);
  fused.products.resize(std::size_t{1} << span.dimension());
  for (std::size_t choice = 0; choice < fused.products.size(); ++choice) {
    bit_string product(span.basis().front().bits.size());
    for (std::size_t member = 0; member < span.dimension(); ++member)
      if ((choice >> member & 1) != 0)
        std::ranges::transform(product, span.basis()[member].bits, product.begin(), std::bit_xor{});
    unsigned index = index_of(product, fused.pivots);
    fused.products[index] = std::move(product);
  }
}

unsigned pattern_of(std::span<const std::uint64_t> string, const fusion& fused) {
  unsigned pattern = 0;
  for (std::size_t member = 0; member < fused.pivots.size(); ++member)
    pattern |= static_cast<unsigned>(anticommute(string, fused.products[1U << member])) << member;
  return pattern;
}

/// Whether the number of Y factors at `place` differs by an odd number from that at the origin.
unsigned y_change(const fusion& fused, unsigned origin, unsigned place) {
  return parity(origin & place) ^ x_meets_z(fused.products[place], fused.products[place]);
}

// `with_sign` of a string in a coset is a part that depends on the place alone, which goes into the
// mixing, times a part that the coset's `layout` puts into the coefficients.
void add_mixings(std::vector<fusion::mixing>& mixings, const fusion& fused, unsigned origin,
                 const step& turn) {
  const bit_string& generator = turn.generator;
  rotation_rule rule = rule_of(turn, std::get<step::rotation>(turn.action));
  unsigned product = index_of(generator, fused.pivots);
  for (unsigned place = 0; place < fused.products.size(); ++place) {
    unsigned pattern = origin ^ pattern_of(fused.products[place], fused);
    if (place > (place ^ product) || parity(pattern & product) == 0)
      continue;
    unsigned is_odd = x_meets_z(fused.products[place], generator) ^
                      (rule.own_y != 0 ? y_change(fused, origin, place) : 0);
    mixings.push_back(
        {place, place ^ product, rule.cosine, is_odd != 0 ? -rule.even_sine : rule.even_sine});
  }
}

fusion::group make_group(const fusion& fused, unsigned origin, std::span<const step> steps) {
  fusion::group made;
  made.origin = origin;
  for (unsigned place = 0; place < fused.products.size(); ++place) {
    if (unsigned pattern = origin ^ pattern_of(fused.products[place], fused); pattern != 0) {
      made.patterns |= 1U << pattern;
      made.places.push_back(place);
    }
  }
  for (const step& each : steps)
    add_mixings(made.mixings, fused, origin, each);
  return made;
}

} // namespace

fusion::layout fusion::layout_of(std::span<const std::uint64_t> string, const group& own) const {
  unsigned place = 0;
  while ((pattern_of(products[place], *this) ^ own.origin) != pattern_of(string, *this))
    ++place;
  bit_string origin(string.size());
  std::ranges::transform(string, products[place], origin.begin(), std::bit_xor{});
  unsigned signs = 0;
  for (unsigned index = 0; index < products.size(); ++index)
    signs |= (x_meets_z(origin, products[index]) ^
              (x_meets_z(origin, origin) & y_change(*this, own.origin, index)))
             << index;
  return {static_cast<std::uint8_t>(place), static_cast<std::uint8_t>(signs)};
}

std::optional<fusion> fuse(std::span<const step> steps) {
  if (steps.size() < 3)
    return std::nullopt;
  subspace span;
  for (const step& each : steps)
    span.add(each.generator);
  // Each dimension doubles the array that every rotation works through.
  std::size_t dimension = span.dimension();
  if (dimension == 0 || dimension > fusion::most_dimensions || steps.size() < 2 * dimension - 1)
    return std::nullopt;

  fusion fused;
  list_products(fused, span);
  unsigned covered = 0;
  for (unsigned origin = 0; origin < fused.products.size(); ++origin) {
    if ((covered >> origin & 1) != 0)
      continue;
    if (fusion::group made = make_group(fused, origin, steps); made.patterns != 0)
      covered |= fused.groups.emplace_back(std::move(made)).patterns;
  }
  return fused;
}

} // namespace pauli
