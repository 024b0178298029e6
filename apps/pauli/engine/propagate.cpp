#include "engine/propagate.hpp"

#include "engine/calendar.hpp"
#include "engine/keep_largest.hpp"
#include "engine/partition.hpp"
#include "engine/reach_limit.hpp"
#include "engine/redistribute.hpp"
#include "engine/stage_planner.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <stdexcept>
#include <utility>

namespace pauli {

namespace {

/// One rank's part of a propagation, on strings of up to 64 * `Words` qubits.
///
/// For each stage the ranks deal out the buckets by size and send the terms to their owners. Each
/// bucket then goes through all the gates of the stage on its own, while it is in the cache, and
/// its terms are sorted into the buckets of the next stage as they come out.
template <std::size_t Words>
class propagation {
public:
  propagation(actors::communicator& world, const circuit& source, const truncation& rules,
              std::pmr::memory_resource& memory)
      : world_{world}, max_terms_{rules.max_terms},
        planner_{source, Words,
                 rules.max_weight ? frame_policy::keep_weights : frame_policy::all_cliffords},
        reach_{source.qubits, world.size()}, pool_{term_pile<Words>::chunk_bytes, memory},
        calendar_{rules, pool_, memory}, redistributor_{world, pool_}, keys_{&memory} {}

  outcome run(const observable& measured, const progress_listener& listener) {
    stage current = planner_.next(reach_.dimensions());
    start(measured, current);
    while (!current.gate_ends.empty()) {
      spread(current);
      stage next = planner_.next(reach_.dimensions());
      advance(current, partition{next.reach, Words, bucket_count(result_.terms, world_.size())});
      if (listener)
        listener(current.gates_done, result_.terms);
      current = std::move(next);
    }
    return finish();
  }

private:
  void start(const observable& measured, const stage& first) {
    partition sorter{first.reach, Words, bucket_count(measured.size(), world_.size())};
    buckets_ = std::vector<term_pile<Words>>(sorter.buckets());
    for (std::size_t index = world_.rank(); index < measured.size(); index += world_.size()) {
      pauli_operator image = planner_.initial_image(measured[index].factors);
      term<Words> added{{}, image.sign() * measured[index].coefficient, 0};
      std::ranges::copy(image.bits, added.bits.begin());
      sort_in(added, sorter);
    }
  }

  void sort_in(const term<Words>& each, const partition& sorter) {
    bucket_index bucket = sorter.bucket_of(each.bits);
    term<Words>& place = buckets_[bucket].vacancy(pool_);
    __builtin_prefetch(reinterpret_cast<const char*>(&place) + 128, 1);
    place = {each.bits, each.coefficient, bucket};
    buckets_[bucket].commit(true);
  }

  /// Gives each bucket to one rank.
  void spread(const stage& plan) {
    std::vector<std::int64_t> sizes(buckets_.size());
    std::ranges::transform(buckets_, sizes.begin(), &term_pile<Words>::size);
    world_.all_reduce(sizes, actors::sum, "bucket sizes");
    reach_.observe(plan.reach.dimension(), std::reduce(sizes.begin(), sizes.end()),
                   std::ranges::max(sizes));
    if (redistributor_.run(buckets_, deal_buckets(sizes, world_.size())))
      ++result_.remote_gates;
  }

  /// Applies `plan` to this rank's terms and leaves them in the buckets of `sorter`.
  void advance(const stage& plan, const partition& sorter) {
    auto sources = std::exchange(buckets_, std::vector<term_pile<Words>>(sorter.buckets()));
    std::vector<std::int64_t> live(plan.gate_ends.size());
    std::int64_t visits = calendar_.visits();
    // To find the largest terms after a gate, all buckets have to pass it together.
    std::size_t batch = max_terms_ ? sources.size() : 1;
    for (std::size_t first = 0; first < sources.size(); first += batch) {
      for (term_pile<Words>& source : std::span{sources}.subspan(first, batch))
        calendar_.load(source, plan);
      for (std::size_t gate = 0; gate < live.size() && (max_terms_ || calendar_.size() > 0);
           ++gate) {
        calendar_.apply(plan, gate);
        if (max_terms_)
          keep_largest(world_, calendar_, *max_terms_, keys_);
        live[gate] += calendar_.size();
      }
      calendar_.unload([&](const term<Words>& each) { sort_in(each, sorter); });
    }
    world_.all_reduce(live, actors::sum, "terms after each gate");
    result_.terms = live.back();
    result_.peak_terms = std::max(result_.peak_terms, std::ranges::max(live));
    busiest_visits_ += world_.all_reduce_value(calendar_.visits() - visits, actors::max, "work");
  }

  outcome finish() {
    long double expectation = 0;
    for (const term_pile<Words>& bucket : buckets_)
      bucket.for_each([&](const term<Words>& each) {
        if (is_diagonal(each.bits))
          expectation += each.coefficient;
      });
    const losses& dropped = calendar_.dropped();
    std::array sums{static_cast<double>(expectation), dropped.squares, dropped.magnitudes};
    world_.all_reduce(sums, actors::sum, "expectation and losses");
    result_.expectation = sums[0];
    result_.dropped = {sums[1], sums[2]};

    std::array counts{redistributor_.bytes_sent(), calendar_.visits()};
    world_.all_reduce(counts, actors::sum, "traffic and work");
    result_.bytes_moved = counts[0];
    if (counts[1] > 0)
      result_.imbalance =
          static_cast<double>(busiest_visits_) * world_.size() / static_cast<double>(counts[1]);
    return result_;
  }

  actors::communicator& world_;
  std::optional<std::int64_t> max_terms_;
  stage_planner planner_;
  reach_limit reach_;
  chunk_pool pool_;
  calendar<Words> calendar_;
  redistributor<Words> redistributor_;
  std::vector<term_pile<Words>> buckets_;
  std::pmr::vector<std::uint64_t> keys_;
  std::int64_t busiest_visits_ = 0;
  outcome result_;
};

} // namespace

outcome propagate(actors::communicator& world, const circuit& source, const observable& measured,
                  const truncation& rules, std::pmr::memory_resource& memory,
                  const progress_listener& listener) {
  if (source.qubits <= 64)
    return propagation<1>{world, source, rules, memory}.run(measured, listener);
  if (source.qubits <= 128)
    return propagation<2>{world, source, rules, memory}.run(measured, listener);
  if (source.qubits <= 256)
    return propagation<4>{world, source, rules, memory}.run(measured, listener);
  if (source.qubits <= 512)
    return propagation<8>{world, source, rules, memory}.run(measured, listener);
  return propagation<max_qubits / 64>{world, source, rules, memory}.run(measured, listener);
}

} // namespace pauli
