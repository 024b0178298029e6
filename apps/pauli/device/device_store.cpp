#include "device/device_store.hpp"

#include "device/device_redistributor.hpp"
#include "device/device_terms.hpp"
#include "device/pass_queue.hpp"
#include "engine/selection.hpp"

#include <algorithm>
#include <array>
#include <numeric>

namespace pauli {

namespace {

class device_store final : public term_store {
public:
  device_store(actors::communicator& world, int qubits, const truncation& rules,
               actors::device_context& device, const back_end& system)
      : world_{world}, rules_{rules}, device_{device}, queue_{device, system},
        sums_{queue_.allocate_record<partial_sums>()}, terms_{queue_, 2 * words_for(qubits)},
        redistributor_{world, queue_, terms_} {}

  bool uses_buckets() const override { return world_.size() > 1; }

  void start(std::size_t count, const term_source& source, const partition& sorter) override {
    for (std::size_t next = 0; next < count;) {
      std::vector<std::uint64_t> parcel;
      for (std::size_t end = std::min(count, next + redistributor_.parcel_room()); next < end;
           ++next) {
        initial_term given = source(next);
        parcel.insert(parcel.end(), given.bits.begin(), given.bits.end());
        parcel.push_back(same_bits<std::uint64_t>(given.coefficient));
      }
      terms_.insert(device_.from_host(parcel));
    }
    if (uses_buckets())
      redistributor_.sort(sorter);
  }

  std::vector<std::int64_t> bucket_sizes() override {
    return {redistributor_.sizes().begin(), redistributor_.sizes().end()};
  }

  bool redistribute(std::span<const int> owners) override { return redistributor_.run(owners); }

  std::vector<std::int64_t> advance(const stage& plan, const partition& sorter) override {
    terms_.compact();
    load(plan);
    std::vector<std::int64_t> live;
    if (rules_.max_terms) {
      std::size_t first = 0;
      for (std::size_t end : plan.gate_ends) {
        run_steps(plan, first, end);
        keep_largest(*rules_.max_terms);
        live.push_back(terms_.size());
        first = end;
      }
    } else {
      run_steps(plan, 0, plan.steps.size());
      for (std::size_t end : plan.gate_ends)
        live.push_back(terms_before_[end]);
    }
    plan_words_ = {};
    if (uses_buckets())
      redistributor_.sort(sorter);
    return live;
  }

  std::int64_t visits() const override { return visits_; }

  store_totals finish() override {
    queue_.run(sum_diagonal{terms_.array(), terms_.end(), sums()}, terms_.end());
    auto parts = queue_.read_record<partial_sums>(sums_);
    auto total = [](std::span<const double> each) {
      return static_cast<double>(std::accumulate(each.begin(), each.end(), 0.0L));
    };
    return {total(parts.expectation),
            {total(parts.squares), total(parts.magnitudes)},
            redistributor_.bytes_sent()};
  }

private:
  partial_sums* sums() const { return address_of<partial_sums, std::uint8_t>(sums_); }

  /// Copies the generators of `plan` to the device, and gives the terms their routes.
  void load(const stage& plan) {
    std::vector<std::uint64_t> words = plan.conflicts.tables(terms_.array().width);
    std::size_t table_words = words.size();
    for (const step& each : plan.steps)
      words.insert(words.end(), each.generator.begin(), each.generator.end());
    plan_words_ = device_.from_host(words);
    const auto* tables = address_of<std::uint64_t>(plan_words_);
    generators_ = tables + table_words;
    queue_.run(set_routes{terms_.array(), terms_.end(), tables, filter_of(plan, 0, rules_), sums()},
               terms_.end());
  }

  /// Applies the steps from `first` to `last`, and sets `terms_before_` for those and for `last`.
  void run_steps(const stage& plan, std::size_t first, std::size_t last) {
    // Once a step has stalled halfway, it can no longer tell how many terms it began with.
    std::size_t uncounted = first;
    while (true) {
      terms_.reset();
      for (std::size_t index = first; index < last; ++index)
        queue_step(plan, index);
      terms_.pick(last, 0);
      stage_counts counts = terms_.read_counts();

      std::size_t reached = std::min<std::size_t>(counts.stalled_step, last);
      for (; uncounted <= reached; ++uncounted) {
        const step_counts& each = counts.steps[uncounted];
        terms_before_[uncounted] = each.end - each.holes;
        visits_ += each.picked;
      }
      terms_.set_extent(std::min(counts.end, terms_.array().capacity), terms_before_[reached]);
      if (reached == last)
        return;
      terms_.reserve_lists(counts.steps[reached].picked);
      terms_.reserve(counts.end);
      first = reached;
    }
  }

  void queue_step(const stage& plan, std::size_t index) {
    step_context at = terms_.context(index);
    string_ref generator{generators_ + index * at.terms.width, at.terms.width};
    step_rule rule = rule_of(plan, index);
    std::size_t gate = std::ranges::upper_bound(plan.gate_ends, index) - plan.gate_ends.begin();
    terms_.pick(index, step_set{1} << index);
    queue_.run(pair_terms{at, generator, rule.pivot}, at.lists.capacity);
    queue_.run(rotate_terms{at, generator, rule, filter_of(plan, gate, rules_), sums()},
               at.lists.capacity);
  }

  void keep_largest(std::int64_t limit) {
    auto keys_in = [](const actors::buffer& keys) {
      return string_ref{address_of<std::uint64_t>(keys), static_cast<std::uint32_t>(keys.size())};
    };
    auto count = [&](std::span<const std::uint64_t> known, int shift) {
      byte_histogram histogram{};
      actors::buffer keys = device_.from_host(known);
      actors::buffer copies =
          device_.full<std::uint32_t>({count_key_bytes::copies * histogram.size()}, 0);
      queue_.run(count_key_bytes{terms_.array(), terms_.end(), keys_in(keys), shift,
                                 address_of<std::uint32_t>(copies)},
                 terms_.end());
      std::vector<std::uint32_t> counts = device_.to_host<std::uint32_t>(copies);
      for (std::size_t index = 0; index < counts.size(); ++index)
        histogram[index % histogram.size()] += counts[index];
      return histogram;
    };
    std::vector<std::uint64_t> boundary = find_boundary(world_, terms_.size(), limit, count);
    if (boundary.empty())
      return;
    actors::buffer keys = device_.from_host(boundary);
    queue_.run(drop_smallest{terms_.array(), terms_.end(), keys_in(keys), sums()}, terms_.end());
    terms_.reset();
    terms_.pick(0, 0);
    terms_.set_extent(terms_.end(), terms_.end() - terms_.read_counts().steps[0].holes);
  }

  actors::communicator& world_;
  truncation rules_;
  actors::device_context& device_;
  pass_queue queue_;
  actors::buffer sums_;
  device_terms terms_;
  device_redistributor redistributor_;
  /// The current stage's tables of conflicts, then its generators.
  actors::buffer plan_words_;
  const std::uint64_t* generators_ = nullptr;
  std::array<std::uint32_t, max_stage_steps + 1> terms_before_{};
  std::int64_t visits_ = 0;
};

} // namespace

std::unique_ptr<term_store> make_device_store(actors::communicator& world, int qubits,
                                              const truncation& rules,
                                              actors::device_context& device,
                                              const back_end& system) {
  return std::make_unique<device_store>(world, qubits, rules, device, system);
}

} // namespace pauli
