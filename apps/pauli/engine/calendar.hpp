#pragma once

#include "engine/pair_finder.hpp"
#include "engine/stage.hpp"
#include "engine/term_pile.hpp"
#include "engine/truncation.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <utility>

namespace pauli {

/// Takes terms through a stage without showing any rotation a term that commutes with it.
///
/// A term's route is the set of steps that can change it, and it waits in the pile of the
/// first. A step empties its own pile, mixes each pair of terms, and files the results under
/// their next steps. Routes are linear in the string, so a new term's costs one exclusive or.
template <std::size_t Words>
class calendar {
public:
  calendar(const truncation& rules, chunk_pool& pool, std::pmr::memory_resource& memory)
      : rules_{rules}, pool_{pool}, finder_{memory} {}

  /// Takes in the terms of `source`, before the first operation of `plan`.
  void load(term_pile<Words>& source, const stage& plan) {
    gate_filter first_gate = filter_of(plan, 0, rules_);
    tally sums;
    source.drain(pool_, [&](const term<Words>& each) {
      file(each.bits, each.coefficient, plan.conflicts(each.bits) | plan.common_route, first_gate,
           sums);
    });
    settle(sums);
  }

  /// Applies operation number `index` of `plan`, unless it is a readout, and truncates by
  /// coefficient and by weight.
  void apply(const stage& plan, std::size_t index) {
    for (std::size_t next = plan.first_step(index); next < plan.step_ends[index]; ++next) {
      if (piles_[next].size() == 0)
        continue;
      const step& turn = plan.steps[next];
      gate_filter filter = filter_of(plan, index, rules_);
      if (const auto* decay = std::get_if<step::relaxation>(&turn.action))
        mix(piles_[next], turn, rule_of(plan, next, *decay, decay->probe.data()), filter);
      else
        mix(piles_[next], turn, rule_of(plan, next, std::get<step::rotation>(turn.action)), filter);
    }
    if (const auto* noise = std::get_if<damping>(&plan.operations[index].pass))
      damp(noise->rule(noise->words().data()), filter_of(plan, index, rules_));
  }

  [[gnu::noinline]] long double expectation(const readout& reading) const {
    const readout_rule value_of = reading.rule(reading.words().data());
    long double sum = 0;
    for_each([&](const term<Words>& each) {
      if (double value = value_of(each.bits); value != 0)
        sum += value * each.coefficient;
    });
    return sum;
  }

  /// Hands every term to `take`, after the last operation.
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
  /// Counts kept in registers during a loop.
  struct tally {
    std::int64_t kept = 0;
    losses dropped;
  };

  // Inlined into one function, the loops over terms run out of registers and are a third slower.
  template <class Rule>
  [[gnu::noinline]] void mix(term_pile<Words>& pile, const step& turn, const Rule rule,
                             const gate_filter filter) {
    fixed_string<Words> generator;
    std::ranges::copy(turn.generator, generator.begin());
    tally sums;
    for (auto [first, second] : finder_.find(pile, generator, rule.routes.pivot)) {
      fixed_string<Words> bits = first->bits;
      coefficient_pair after = rule.mix(bits, generator, {first->coefficient, second});
      step_set route = first->route & rule.routes.later;
      file(bits, after.first, route, filter, sums);
      for (std::size_t word = 0; word < bits.size(); ++word)
        bits[word] ^= generator[word];
      file(bits, after.second, route ^ rule.routes.detour, filter, sums);
    }
    size_ -= static_cast<std::int64_t>(pile.size());
    visits_ += static_cast<std::int64_t>(pile.size());
    pile.clear(pool_);
    settle(sums);
  }

  [[gnu::noinline]] void damp(const factor_table factor_of, const gate_filter filter) {
    term_pile<Words> old;
    tally sums;
    for (term_pile<Words>& pile : piles_) {
      swap(old, pile);
      old.drain(pool_, [&](const term<Words>& each) {
        file(each.bits, each.coefficient * factor_of(each.bits), each.route, filter, sums);
      });
    }
    visits_ += std::exchange(size_, 0);
    settle(sums);
  }

  // Whether a term survives is as good as random, so it is written either way.
  [[gnu::always_inline]] void file(const fixed_string<Words>& bits, double coefficient,
                                   step_set route, const gate_filter& filter, tally& sums) {
    bool keep = filter.keeps(bits, coefficient, route);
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

  truncation rules_;
  chunk_pool& pool_;
  pair_finder<Words> finder_;
  /// One pile for each step, and last the terms that have no step left.
  std::array<term_pile<Words>, max_stage_steps + 1> piles_;
  std::int64_t size_ = 0;
  std::int64_t visits_ = 0;
  losses dropped_;
};

} // namespace pauli
