#include "engine/propagation.hpp"

#include "engine/partition.hpp"
#include "engine/reach_limit.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <utility>

namespace pauli {

/// For each stage the ranks deal out the buckets by size, send the terms to their owners, and take
/// them through the stage's operations.
class propagation::work {
public:
  work(actors::communicator& world, const experiment& setup, const truncation& rules,
       term_store& store, propagation_state saved)
      : world_{world}, store_{store}, qubits_{setup.step.qubits},
        series_length_{setup.has_series ? setup.repeats : 0},
        source_{setup, words_for(qubits_),
                rules.max_weight ? frame_policy::keep_weights : frame_policy::all_cliffords},
        reach_{qubits_, world.size()}, reached_{std::move(saved)}, current_{first_stage()},
        sorter_{sorter_for(current_)} {
    add_terms({});
  }

  void add_terms(packed_terms terms) { store_.add(terms, sorter_); }

  void add_share(const observable& measured) {
    constexpr std::size_t batch_words = 1 << 16;
    std::vector<std::uint64_t> batch;
    for (std::size_t index = world_.rank(); index < measured.size(); index += world_.size()) {
      pauli_operator image = source_.initial_image(measured[index].factors);
      batch.insert(batch.end(), image.bits.begin(), image.bits.end());
      batch.push_back(std::bit_cast<std::uint64_t>(image.sign() * measured[index].coefficient));
      if (batch.size() >= batch_words)
        add_terms(std::exchange(batch, {}));
    }
    add_terms(batch);
  }

  void advance() {
    if (store_.uses_buckets())
      spread();
    stage next = plan_stage();
    sorter_ = sorter_for(next);
    std::int64_t visits = store_.visits();
    stage_result found = store_.advance(current_, sorter_);
    world_.all_reduce(found.terms, actors::sum, "terms after each gate");
    if (!found.readings.empty())
      world_.all_reduce(found.readings, actors::sum, "expectations");
    busiest_visits_ += world_.all_reduce_value(store_.visits() - visits, actors::max, "work");
    record(found);
    current_ = std::move(next);
  }

  propagation_state state() {
    store_totals own = store_.totals();
    std::array sums{own.dropped.squares, own.dropped.magnitudes};
    world_.all_reduce(sums, actors::sum, "losses");
    std::array counts{own.bytes_sent, store_.visits()};
    world_.all_reduce(counts, actors::sum, "traffic and work");

    propagation_state now = reached_;
    now.so_far.dropped.squares += sums[0];
    now.so_far.dropped.magnitudes += sums[1];
    now.so_far.bytes_moved += counts[0];
    if (counts[1] > 0)
      now.so_far.imbalance =
          static_cast<double>(busiest_visits_) * world_.size() / static_cast<double>(counts[1]);
    return now;
  }

  outcome finish() {
    outcome result = state().so_far;
    result.expectation = result.series.at(result.series.size() - 1);
    result.series.resize(series_length_);
    return result;
  }

  bool is_done() const { return current_.operations.empty(); }
  std::int64_t gates_done() const { return gates_done_; }
  const outcome& so_far() const { return reached_.so_far; }
  term_store& store() { return store_; }

private:
  stage first_stage() {
    for (std::int64_t index = 0; index < reached_.position; ++index) {
      const operation* done = source_.peek();
      if (done == nullptr)
        break;
      gates_done_ += done->idle_gates + (done->is_gate ? 1 : 0);
      source_.pop();
    }
    return plan_stage();
  }

  stage plan_stage() {
    std::size_t steps = store_.most_steps();
    return next_stage(source_, {steps, store_.uses_buckets() ? reach_.dimensions() : steps});
  }

  partition sorter_for(const stage& plan) const {
    // After the last stage the terms stay where they are.
    std::size_t buckets = bucket_count(reached_.so_far.terms, world_.size());
    return {plan.reach, qubits_, plan.operations.empty() ? 1 : buckets};
  }

  /// Gives each bucket to one rank.
  void spread() {
    std::vector<std::int64_t> sizes = store_.bucket_sizes(sorter_);
    world_.all_reduce(sizes, actors::sum, "bucket sizes");
    reach_.observe(current_.reach.dimension(), std::reduce(sizes.begin(), sizes.end()),
                   std::ranges::max(sizes));
    if (store_.redistribute(deal_buckets(sizes, world_.size())))
      ++reached_.so_far.remote_gates;
  }

  void record(const stage_result& found) {
    outcome& sums = reached_.so_far;
    for (std::size_t index = 0; index < found.terms.size(); ++index) {
      const operation& done = current_.operations[index];
      sums.term_gates += sums.terms * done.idle_gates + (done.is_gate ? found.terms[index] : 0);
      sums.terms = found.terms[index];
      sums.peak_terms = std::max(sums.peak_terms, sums.terms);
      gates_done_ += done.idle_gates + (done.is_gate ? 1 : 0);
    }
    sums.series.insert(sums.series.end(), found.readings.begin(), found.readings.end());
    reached_.position += std::ssize(found.terms);
  }

  actors::communicator& world_;
  term_store& store_;
  int qubits_;
  int series_length_;
  operation_source source_;
  reach_limit reach_;
  /// Without the losses and the traffic that `store_` has counted.
  propagation_state reached_;
  std::int64_t gates_done_ = 0;
  std::int64_t busiest_visits_ = 0;
  stage current_;
  /// How the terms are sorted for `current_`.
  partition sorter_;
};

propagation::propagation(actors::communicator& world, const experiment& setup,
                         const truncation& rules, term_store& store, const observable& measured) {
  propagation_state start;
  start.so_far.terms = std::ssize(measured);
  work_ = std::make_unique<work>(world, setup, rules, store, start);
  work_->add_share(measured);
}

propagation::propagation(actors::communicator& world, const experiment& setup,
                         const truncation& rules, term_store& store, const propagation_state& saved)
    : work_{std::make_unique<work>(world, setup, rules, store, saved)} {}

propagation::~propagation() = default;

void propagation::add_terms(packed_terms terms) {
  work_->add_terms(terms);
}

bool propagation::is_done() const {
  return work_->is_done();
}

void propagation::advance() {
  work_->advance();
}

std::int64_t propagation::gates_done() const {
  return work_->gates_done();
}

std::int64_t propagation::terms() const {
  return work_->so_far().terms;
}

const std::vector<double>& propagation::series() const {
  return work_->so_far().series;
}

propagation_state propagation::state() {
  return work_->state();
}

void propagation::read_terms(const term_visitor& visit) {
  work_->store().read(visit);
}

outcome propagation::finish() {
  return work_->finish();
}

// The basis operator has i X Z for one Y, if their number is odd, and X Z = -i Y for the others.
observable_term factors_of(packed_terms one) {
  std::size_t words = one.size() / 2;
  observable_term result{std::bit_cast<double>(one.back()), {}};
  unsigned y_count = 0;
  for (std::size_t word = 0; word < words; ++word) {
    std::uint64_t x = one[word];
    std::uint64_t z = one[words + word];
    y_count += count_ones(x & z);
    for (std::uint64_t rest = x | z; rest != 0; rest &= rest - 1) {
      unsigned bit = lowest_one(rest);
      result.factors.push_back({static_cast<qubit_index>(64 * word + bit),
                                static_cast<axis>((x >> bit & 1) | (z >> bit & 1) << 1)});
    }
  }
  if (y_count % 4 >= 2)
    result.coefficient = -result.coefficient;
  return result;
}

outcome propagate(actors::communicator& world, const experiment& setup, const observable& measured,
                  const truncation& rules, term_store& store) {
  propagation run{world, setup, rules, store, measured};
  while (!run.is_done())
    run.advance();
  return run.finish();
}

} // namespace pauli
