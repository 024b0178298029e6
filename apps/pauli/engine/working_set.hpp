#pragma once

#include "engine/fused_mixer.hpp"
#include "engine/stage.hpp"
#include "engine/step_mixer.hpp"
#include "engine/survival.hpp"
#include "engine/term_picker.hpp"
#include "engine/term_pile.hpp"
#include "engine/truncation.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <memory_resource>
#include <optional>
#include <span>
#include <utility>
#include <variant>
#include <vector>

namespace pauli {

/// The terms that go through a stage together.
///
/// They stay in their places, so that the index by which a step picks them stays true. A dropped
/// term leaves a hole, with coefficient zero, until there are enough holes to be worth closing.
template <std::size_t Words>
class working_set {
public:
  working_set(const truncation& rules, chunk_pool& pool, std::pmr::memory_resource& memory)
      : filter_{filter_of(rules)}, pool_{pool}, picker_{memory}, matcher_{memory},
        mixer_{terms_, pool, matcher_}, fused_mixer_{terms_, pool, matcher_, memory} {}

  /// Must be called before the other calls that take this `plan`.
  void prepare(const stage& plan) {
    generators_.clear();
    for (const step& each : plan.steps)
      generators_.emplace_back(each.generator);
    fusions_.clear();
    fusions_.resize(plan.operations.size());
    // A fused gate works on coefficients alone, and so knows no weights.
    for (std::size_t index = 0; index < fusions_.size() && filter_.max_weight < 0; ++index)
      if (std::optional<fusion> fused = fuse(plan.steps_of(index)))
        fusions_[index] = std::make_unique<prepared_fusion<Words>>(*std::move(fused));
  }

  /// Takes in the terms of `source`, and truncates those that the first operation leaves alone.
  [[gnu::noinline]] void load(term_pile<Words>& source, const stage& plan) {
    auto can_change = [&](const term<Words>& each) {
      return std::ranges::any_of(plan.steps_of(0), [&](const step& turn) {
        return std::holds_alternative<step::relaxation>(turn.action) ||
               anticommute(each.bits, turn.generator);
      });
    };
    std::size_t before = terms_.size();
    source.drain(pool_, [&](const term<Words>& each) {
      if (filter_.keeps(each.bits, each.coefficient) || can_change(each))
        terms_.push(each, pool_);
      else
        dropped_.add(each.coefficient);
    });
    size_ += static_cast<std::int64_t>(terms_.size() - before);
  }

  /// Applies operation number `index` of `plan`, unless it is a readout, and truncates by
  /// coefficient and by weight.
  void apply(const stage& plan, std::size_t index) {
    if (fusions_[index]) {
      apply_fused(*fusions_[index]);
      return;
    }
    std::size_t first = plan.first_step(index);
    std::size_t end = plan.step_ends[index];
    // A coefficient is final only after the gate's last step, which truncates the terms that it
    // changes. Those of the other steps are then picked again.
    for (std::size_t next = first; next < end; ++next)
      take_step(plan.steps[next], generators_[next], next + 1 == end ? filter_ : term_filter{});
    for (std::size_t next = first; next + 1 < end; ++next)
      truncate(pick(plan.steps[next], generators_[next]));
    if (const auto* noise = std::get_if<damping>(&plan.operations[index].pass))
      damp(noise->rule(noise->words().data()));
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

  /// Hands all terms and holes to `take`, a chunk at a time, after the last operation.
  template <class Take>
  void unload(Take take) {
    while (terms_.chunks() > 0)
      terms_.drain_chunk(pool_, take);
    picker_.forget();
    size_ = 0;
  }

  template <class Visit>
  void for_each(Visit visit) const {
    terms_.for_each([&](const term<Words>& each) {
      if (!each.is_hole())
        visit(each);
    });
  }

  /// The terms whose magnitude is at most `bound`. The list lasts until the terms next change.
  term_list<Words> up_to(double bound) {
    return picker_.matching(terms_, [bound](const term<Words>& each) {
      // Zero wraps round, so one comparison also leaves out the holes.
      return same_bits<std::uint64_t>(std::fabs(each.coefficient)) - 1 <
             same_bits<std::uint64_t>(bound);
    });
  }

  template <class Predicate>
  void drop_if(term_list<Words> among, Predicate unwanted) {
    for (term<Words>* each : among)
      if (unwanted(*each))
        drop(*each);
    // With a limit on the terms all of them are here, so holes cost more memory than elsewhere.
    close_holes_beyond(size_ / 6);
  }

  /// Without the holes.
  std::int64_t size() const { return size_; }

  const losses& dropped() const { return dropped_; }

  /// How often a term has met a step or noise: a measure of the work done.
  std::int64_t visits() const { return visits_; }

private:
  term_list<Words> pick(const step& turn, const generator<Words>& own) {
    return std::holds_alternative<step::relaxation>(turn.action)
               ? picker_.matching(terms_, [](const term<Words>& /*each*/) { return true; })
               : picker_.anticommuting(terms_, {&own, 1});
  }

  void take_step(const step& turn, const generator<Words>& own, const term_filter& filter) {
    close_holes_beyond(size_ / 2);
    term_list<Words> picked = pick(turn, own);
    if (picked.empty())
      return;
    visits_ += std::ssize(picked);
    record(mixer_.mix(picked, turn, own.string, filter));
  }

  void apply_fused(prepared_fusion<Words>& fused) {
    close_holes_beyond(size_ / 2);
    for (const fusion::group& group : fused.plan().groups) {
      term_list<Words> picked = picker_.anticommuting(terms_, fused.basis(), group.patterns);
      visits_ += std::ssize(picked);
      record(fused_mixer_.mix(picked, {fused, group, filter_.cutoff}));
    }
  }

  [[gnu::noinline]] void truncate(term_list<Words> picked) {
    const term_filter filter = filter_;
    survival_tally tally;
    for (term<Words>* each : picked) {
      two_doubles own{each->coefficient, 0};
      lane_mask kept = mask_of(filter.keeps(each->bits, own[0]), false);
      each->coefficient = tally.change(own, own, kept)[0];
    }
    record(tally);
  }

  void record(const survival_tally& tally) {
    size_ += tally.growth();
    dropped_.squares += tally.dropped().squares;
    dropped_.magnitudes += tally.dropped().magnitudes;
  }

  [[gnu::noinline]] void damp(const factor_table factor_of) {
    const term_filter filter = filter_;
    visits_ += size_;
    terms_.for_each([&](term<Words>& each) {
      if (each.is_hole())
        return;
      each.coefficient *= factor_of(each.bits);
      if (!filter.keeps(each.bits, each.coefficient))
        drop(each);
    });
  }

  void drop(term<Words>& unwanted) {
    dropped_.add(std::exchange(unwanted.coefficient, 0));
    --size_;
  }

  void close_holes_beyond(std::int64_t tolerated) {
    if (static_cast<std::int64_t>(terms_.size()) - size_ <= tolerated)
      return;
    term_pile<Words> old;
    swap(old, terms_);
    old.drain(pool_, [&](const term<Words>& each) {
      terms_.vacancy(pool_) = each;
      terms_.commit(!each.is_hole());
    });
    picker_.forget();
  }

  term_filter filter_;
  chunk_pool& pool_;
  term_pile<Words> terms_;
  term_picker<Words> picker_;
  key_matcher matcher_;
  step_mixer<Words> mixer_;
  fused_mixer<Words> fused_mixer_;
  /// For each step of the stage.
  std::vector<generator<Words>> generators_;
  /// For each operation of the stage, its fusion, if it has one.
  std::vector<std::unique_ptr<prepared_fusion<Words>>> fusions_;
  std::int64_t size_ = 0;
  std::int64_t visits_ = 0;
  losses dropped_;
};

} // namespace pauli
