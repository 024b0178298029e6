#pragma once

#include "engine/lanes.hpp"
#include "engine/pair_finder.hpp"
#include "engine/stage.hpp"
#include "engine/survival.hpp"
#include "engine/term_pile.hpp"

#include <cstddef>
#include <variant>

namespace pauli {

/// Gives the terms that a step has picked their new coefficients, in place, and adds the new terms
/// to the end of their pile. A dropped term stays as a hole, with coefficient zero.
///
/// Each loop is a function of its own, since together they run out of registers.
template <std::size_t Words>
class step_mixer {
public:
  step_mixer(term_pile<Words>& terms, chunk_pool& pool, key_matcher& matcher)
      : terms_{terms}, pool_{pool}, finder_{matcher} {}

  /// `generator` is that of `turn`. Overwrites `picked`.
  survival_tally mix(term_list<Words> picked, const step& turn,
                     const hashed_string<Words>& generator, const term_filter& filter) {
    tally_ = {};
    filter_test test{filter};
    if (const auto* decay = std::get_if<step::relaxation>(&turn.action)) {
      relaxation_rule rule = rule_of(turn, *decay, decay->probe.data());
      mix_lone(mix_pairs(picked, generator, rule, test), generator, rule, test);
      return tally_;
    }
    rotation_rule rule = rule_of(turn, std::get<step::rotation>(turn.action));
    if (filter.max_weight < 0) {
      cutoff_test simple{filter.cutoff};
      term_list<Words> lone = mix_pairs(picked, generator, rule, simple);
      mix_lone(shrink(lone, rule, simple.cutoff), generator, rule, simple);
    } else {
      mix_lone(mix_pairs(picked, generator, rule, test), generator, rule, test);
    }
    return tally_;
  }

private:
  /// Returns the lone terms.
  template <class Rule, class Test>
  [[gnu::noinline]] term_list<Words> mix_pairs(term_list<Words> picked,
                                               const hashed_string<Words> generator,
                                               const Rule rule, const Test test) {
    survival_tally tally;
    term_list<Words> lone =
        finder_.split(picked, generator, [&](term<Words>& first, term<Words>& second) {
          two_doubles before{first.coefficient, second.coefficient};
          coefficient_pair mixed = rule.mix(first.bits, generator.bits, {before[0], before[1]});
          two_doubles after{mixed.first, mixed.second};
          after = tally.change(before, after, test.keeps(first.bits, second.bits, after));
          first.coefficient = after[0];
          second.coefficient = after[1];
        });
    tally_ += tally;
    return lone;
  }

  /// Rotates the lone terms that stay above the cutoff and yield nothing above it, which at small
  /// angles are most, without reading their strings. Returns the others.
  [[gnu::noinline]] term_list<Words> shrink(term_list<Words> lone, const rotation_rule rule,
                                            double cutoff) {
    survival_tally tally;
    std::size_t others = 0;
    for (std::size_t index = 0; index + 1 < lone.size(); index += 2) {
      term<Words>* first = lone[index];
      term<Words>* second = lone[index + 1];
      two_doubles before{first->coefficient, second->coefficient};
      two_doubles after = rule.cosine * before;
      two_doubles yield = magnitudes(rule.even_sine * before);
      lane_mask falls = ~is_above(magnitudes(after), cutoff) & is_above(magnitudes(before), 0);
      lane_mask is_other = falls | is_above(yield, cutoff);
      tally.lose(only(~is_other, yield));
      after = choose(is_other, before, after);
      first->coefficient = after[0];
      second->coefficient = after[1];
      lone[others] = first;
      others += is_set(is_other, 0);
      lone[others] = second;
      others += is_set(is_other, 1);
    }
    if (lone.size() % 2 != 0)
      lone[others++] = lone.back();
    tally_ += tally;
    return lone.first(others);
  }

  template <class Rule, class Test>
  [[gnu::noinline]] void mix_lone(term_list<Words> lone, const hashed_string<Words> generator,
                                  const Rule rule, const Test test) {
    survival_tally tally;
    for (term<Words>* each : lone) {
      two_doubles before{each->coefficient, 0};
      coefficient_pair mixed = rule.mix(each->bits, generator.bits, {before[0], 0});
      term<Words>& product = terms_.vacancy(pool_);
      product.set_product(*each, generator);
      two_doubles after{mixed.first, mixed.second};
      lane_mask kept = test.keeps(each->bits, product.bits, after);
      after = tally.change(before, after, kept);
      each->coefficient = after[0];
      product.coefficient = after[1];
      terms_.commit(is_set(kept, 1) != 0);
    }
    tally_ += tally;
  }

  term_pile<Words>& terms_;
  chunk_pool& pool_;
  pair_finder<Words> finder_;
  survival_tally tally_;
};

} // namespace pauli
