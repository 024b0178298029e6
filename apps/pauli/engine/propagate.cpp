#include "engine/propagate.hpp"

#include "engine/partition.hpp"
#include "engine/reach_limit.hpp"
#include "engine/stage_planner.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

namespace pauli {

namespace {

/// One rank's part of a propagation. For each stage the ranks deal out the buckets by size, send
/// the terms to their owners, and take them through the stage's gates.
class propagation {
public:
  propagation(actors::communicator& world, const circuit& source, const truncation& rules,
              term_store& store)
      : world_{world}, store_{store}, words_{words_for(source.qubits)},
        planner_{source, words_,
                 rules.max_weight ? frame_policy::keep_weights : frame_policy::all_cliffords},
        reach_{source.qubits, world.size()} {}

  outcome run(const observable& measured, const progress_listener& listener) {
    stage current = next_stage();
    start(measured, current);
    while (!current.gate_ends.empty()) {
      if (store_.uses_buckets())
        spread(current);
      stage next = next_stage();
      advance(current, partition{next.reach, words_, bucket_count(result_.terms, world_.size())});
      if (listener)
        listener(current.gates_done, result_.terms);
      current = std::move(next);
    }
    return finish();
  }

private:
  stage next_stage() {
    return planner_.next(store_.uses_buckets() ? reach_.dimensions() : max_stage_steps);
  }

  void start(const observable& measured, const stage& first) {
    std::size_t rank = world_.rank();
    std::size_t ranks = world_.size();
    auto source = [&](std::size_t index) {
      const observable_term& each = measured[rank + index * ranks];
      pauli_operator image = planner_.initial_image(each.factors);
      return initial_term{image.bits, image.sign() * each.coefficient};
    };
    store_.start((measured.size() + ranks - 1 - rank) / ranks, source,
                 partition{first.reach, words_, bucket_count(measured.size(), world_.size())});
  }

  /// Gives each bucket to one rank.
  void spread(const stage& plan) {
    std::vector<std::int64_t> sizes = store_.bucket_sizes();
    world_.all_reduce(sizes, actors::sum, "bucket sizes");
    reach_.observe(plan.reach.dimension(), std::reduce(sizes.begin(), sizes.end()),
                   std::ranges::max(sizes));
    if (store_.redistribute(deal_buckets(sizes, world_.size())))
      ++result_.remote_gates;
  }

  void advance(const stage& plan, const partition& sorter) {
    std::int64_t visits = store_.visits();
    std::vector<std::int64_t> live = store_.advance(plan, sorter);
    world_.all_reduce(live, actors::sum, "terms after each gate");
    result_.terms = live.back();
    result_.peak_terms = std::max(result_.peak_terms, std::ranges::max(live));
    busiest_visits_ += world_.all_reduce_value(store_.visits() - visits, actors::max, "work");
  }

  outcome finish() {
    store_totals own = store_.finish();
    std::array sums{own.expectation, own.dropped.squares, own.dropped.magnitudes};
    world_.all_reduce(sums, actors::sum, "expectation and losses");
    result_.expectation = sums[0];
    result_.dropped = {sums[1], sums[2]};

    std::array counts{own.bytes_sent, store_.visits()};
    world_.all_reduce(counts, actors::sum, "traffic and work");
    result_.bytes_moved = counts[0];
    if (counts[1] > 0)
      result_.imbalance =
          static_cast<double>(busiest_visits_) * world_.size() / static_cast<double>(counts[1]);
    return result_;
  }

  actors::communicator& world_;
  term_store& store_;
  std::size_t words_;
  stage_planner planner_;
  reach_limit reach_;
  std::int64_t busiest_visits_ = 0;
  outcome result_;
};

} // namespace

outcome propagate(actors::communicator& world, const circuit& source, const observable& measured,
                  const truncation& rules, term_store& store, const progress_listener& listener) {
  return propagation{world, source, rules, store}.run(measured, listener);
}

} // namespace pauli
