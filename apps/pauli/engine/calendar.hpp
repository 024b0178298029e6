#pragma once

#include "engine/pair_finder.hpp"
#include "engine/stage.hpp"
#include "engine/term_pile.hpp"
#include "engine/truncation.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory_resource>

namespace pauli {

/// Takes terms through a stage without showing any step a term that commutes with it.
///
/// A term's route is the set of steps that it anticommutes with, and it waits in the pile of the
/// first. A step empties its own pile, rotates each pair of terms, and files the results under
/// their next steps. Routes are linear in the string, so a new term's costs one exclusive or.
///
/// A coefficient changes only at the steps on its route. So once a term has no step of the current
/// gate left, it has its value after that gate, and can be truncated on the spot.
template <std::size_t Words>
class calendar {
public:
  calendar(const truncation& rules, chunk_pool& pool, std::pmr::memory_resource& memory)
      : cutoff_{rules.cutoff}, max_weight_{rules.max_weight.value_or(no_weight_limit)}, pool_{pool},
        finder_{memory} {}

  /// Takes in the terms of `source`, before the first gate of `plan`.
  void load(term_pile<Words>& source, const stage& plan) {
    step_set first_gate = steps_before(plan.gate_ends.front());
    tally sums;
    source.drain(pool_, [&](const term<Words>& each) {
      file(each.bits, each.coefficient, plan.conflicts(each.bits) | stage_end, first_gate, sums);
    });
    settle(sums);
  }

  /// Applies gate number `gate` of `plan`, and truncates by coefficient and by weight.
  void apply(const stage& plan, std::size_t gate) {
    std::size_t end = plan.gate_ends[gate];
    for (std::size_t index = gate == 0 ? 0 : plan.gate_ends[gate - 1]; index < end; ++index)
      if (piles_[index].size() > 0)
        rotate(plan, index, steps_before(end));
  }

  /// Hands every term to `take`, after the last gate.
  template <class Take>
  void unload(Take take) {
    piles_.back().drain(pool_, take);
    size_ = 0;
  }

  template <class Visit>
  void for_each(Visit visit) const {
    for (const term_pile<Words>& pile : piles_)
      pile.for_each(visit);
  }

  template <class Predicate>
  void drop_if(Predicate unwanted) {
    term_pile<Words> old;
    for (term_pile<Words>& pile : piles_) {
      swap(old, pile);
      old.drain(pool_, [&](const term<Words>& each) {
        if (unwanted(each)) {
          dropped_.add(each.coefficient);
          --size_;
        } else {
          pile.push(each, pool_);
        }
      });
    }
  }

  std::int64_t size() const { return size_; }

  const losses& dropped() const { return dropped_; }

  /// How often a term has been loaded or has met a step: a measure of the work done.
  std::int64_t visits() const { return visits_; }

private:
  static constexpr step_set stage_end = step_set{1} << max_stage_steps;
  static constexpr int no_weight_limit = 64 * Words;

  /// Counts kept in registers during a loop.
  struct tally {
    std::int64_t kept = 0;
    losses dropped;
  };

  static step_set steps_before(std::size_t index) { return (step_set{1} << index) - 1; }

  // With S' = SG, the rotation takes S to S cos + iGS sin, where iGS is S' or -S'. If G has an odd
  // number of Y, the sign is the opposite of the parity of S's X part within G's Z part. If not, it
  // is that parity plus the parity of S's own Y factors.
  void rotate(const stage& plan, std::size_t index, step_set gate) {
    const step& turn = plan.steps[index];
    fixed_string<Words> generator;
    std::ranges::copy(turn.generator, generator.begin());
    bool odd_y = has_odd_y(turn.generator);
    std::uint64_t own_y = odd_y ? 0 : ~std::uint64_t{0};
    double cosine = turn.cosine;
    std::array sines{odd_y ? -turn.sine : turn.sine, odd_y ? turn.sine : -turn.sine};
    step_set later = ~steps_before(index + 1);
    step_set detour = plan.conflicts(generator) & later;

    term_pile<Words>& pile = piles_[index];
    tally sums;
    for (auto [first, second] : finder_.find(pile, generator, lowest_bit(turn.generator))) {
      fixed_string<Words> bits = first->bits;
      std::uint64_t overlap = 0;
      for (std::size_t word = 0; word < Words; ++word)
        overlap ^= bits[word] & ((bits[Words + word] & own_y) ^ generator[Words + word]);
      double sine = sines[parity(overlap)];
      double value = first->coefficient;
      step_set route = first->route & later;
      file(bits, merge(cosine * value, -sine * second), route, gate, sums);
      for (std::size_t word = 0; word < bits.size(); ++word)
        bits[word] ^= generator[word];
      file(bits, merge(cosine * second, sine * value), route ^ detour, gate, sums);
    }
    size_ -= static_cast<std::int64_t>(pile.size());
    visits_ += static_cast<std::int64_t>(pile.size());
    pile.clear(pool_);
    settle(sums);
  }

  /// The sum, or zero where only rounding keeps the two parts from cancelling.
  static double merge(double left, double right) {
    constexpr double rounding = 0x1p-49;
    double sum = left + right;
    return std::abs(sum) <= rounding * std::abs(left) ? 0 : sum;
  }

  // Whether a term survives is as good as random, so it is written either way.
  [[gnu::always_inline]] void file(const fixed_string<Words>& bits, double coefficient,
                                   step_set route, step_set gate, tally& sums) {
    bool settled = (route & gate) == 0;
    double threshold = settled ? cutoff_ : 0;
    if (max_weight_ < no_weight_limit && settled && weight_of(bits) > max_weight_) [[unlikely]]
      threshold = std::numeric_limits<double>::infinity();
    bool keep = std::abs(coefficient) > threshold;
    term_pile<Words>& pile = piles_[__builtin_ctzll(route)];
    pile.vacancy(pool_) = {bits, coefficient, route};
    pile.commit(keep);
    sums.kept += static_cast<std::int64_t>(keep);
    sums.dropped.add(std::bit_cast<double>(std::bit_cast<std::uint64_t>(coefficient) &
                                           (static_cast<std::uint64_t>(keep) - 1)));
  }

  void settle(const tally& sums) {
    size_ += sums.kept;
    dropped_.squares += sums.dropped.squares;
    dropped_.magnitudes += sums.dropped.magnitudes;
  }

  double cutoff_;
  int max_weight_;
  chunk_pool& pool_;
  pair_finder<Words> finder_;
  /// One pile for each step, and last the terms that have no step left.
  std::array<term_pile<Words>, max_stage_steps + 1> piles_;
  std::int64_t size_ = 0;
  std::int64_t visits_ = 0;
  losses dropped_;
};

} // namespace pauli
