#include "device/device_store.hpp"

#include "device/device_redistributor.hpp"
#include "device/device_terms.hpp"
#include "device/pass_queue.hpp"
#include "device/route_map.hpp"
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

  std::size_t most_steps() const override { return max_route_steps; }

  void add(packed_terms terms, const partition& /*sorter*/) override {
    std::size_t term_words = terms_.array().width + 1;
    while (!terms.empty()) {
      std::size_t words = std::min(terms.size(), redistributor_.parcel_room() * term_words);
      terms_.insert(device_.from_host(terms.first(words)));
      terms = terms.subspan(words);
    }
  }

  void read(const term_visitor& visit) override { terms_.read(visit); }

  std::vector<std::int64_t> bucket_sizes(const partition& sorter) override {
    redistributor_.sort(sorter);
    return {redistributor_.sizes().begin(), redistributor_.sizes().end()};
  }

  bool redistribute(std::span<const int> owners) override { return redistributor_.run(owners); }

  stage_result advance(const stage& plan, const partition& /*sorter*/) override {
    terms_.compact();
    load(plan);
    stage_result found;
    for (std::size_t first = 0; first < plan.operations.size(); first = found.terms.size()) {
      std::size_t last = last_without_wait(plan, first);
      run_sweep(plan, first, found);
      run_steps(plan, plan.first_step(first), plan.step_ends[last]);
      for (std::size_t index = first; index < last; ++index)
        found.terms.push_back(terms_before_[plan.step_ends[index]]);
      if (rules_.max_terms)
        keep_largest(*rules_.max_terms);
      found.terms.push_back(terms_.size());
    }
    plan_words_ = {};
    return found;
  }

  std::int64_t visits() const override { return visits_; }

  store_totals totals() override {
    auto parts = queue_.read_record<partial_sums>(sums_);
    return {{total(parts.squares), total(parts.magnitudes)}, redistributor_.bytes_sent()};
  }

private:
  static double total(std::span<const double> parts) {
    return static_cast<double>(std::accumulate(parts.begin(), parts.end(), 0.0L));
  }

  partial_sums* sums() const { return address_of<partial_sums, std::uint8_t>(sums_); }

  /// Copies the strings of `plan` to the device, and gives the terms their routes.
  void load(const stage& plan) {
    std::size_t width = terms_.array().width;
    routes_ = routes_of(plan, width);
    std::vector<std::uint64_t> words = routes_.conflicts.tables(width);
    std::size_t table_words = words.size();
    for (const step& each : plan.steps) {
      const auto* decay = std::get_if<step::relaxation>(&each.action);
      for (const bit_string& bits : {each.generator, decay ? decay->probe : bit_string(width)})
        words.insert(words.end(), bits.begin(), bits.end());
    }
    plan_words_ = device_.from_host(words);
    const auto* tables = address_of<std::uint64_t>(plan_words_);
    step_strings_ = tables + table_words;
    queue_.run(set_routes{terms_.array(), terms_.end(), tables, routes_.common,
                          filter_of(plan, 0, rules_), sums()},
               terms_.end());
  }

  /// The last of the operations from `first` on that can be queued together.
  std::size_t last_without_wait(const stage& plan, std::size_t first) const {
    std::size_t last = first;
    while (!rules_.max_terms && last + 1 < plan.operations.size() &&
           std::holds_alternative<std::monostate>(plan.operations[last + 1].pass))
      ++last;
    return last;
  }

  /// Runs the pass over all terms of operation number `index`, if it has one.
  void run_sweep(const stage& plan, std::size_t index, stage_result& found) {
    const sweep& pass = plan.operations[index].pass;
    if (const auto* noise = std::get_if<damping>(&pass)) {
      actors::buffer words = device_.from_host(noise->words());
      queue_.run(damp_terms{terms_.array(), terms_.end(),
                            noise->rule(address_of<std::uint64_t>(words)),
                            filter_of(plan, index, rules_), sums()},
                 terms_.end());
      visits_ += terms_.size();
    } else if (const auto* reading = std::get_if<readout>(&pass)) {
      actors::buffer words = device_.from_host(reading->words());
      actors::buffer parts = device_.full<double>({partial_sums::parts}, 0);
      queue_.run(sum_expectations{terms_.array(), terms_.end(),
                                  reading->rule(address_of<std::uint64_t>(words)),
                                  address_of<double>(parts)},
                 terms_.end());
      found.readings.push_back(total(device_.to_host<double>(parts)));
    }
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
    const step& turn = plan.steps[index];
    step_context at = terms_.context(index);
    string_ref generator{step_strings_ + 2 * index * at.terms.width, at.terms.width};
    std::size_t owner = std::ranges::upper_bound(plan.step_ends, index) - plan.step_ends.begin();
    auto queue_with = [&]<class Rule>(const Rule& rule) {
      terms_.pick(index, step_set{1} << index);
      queue_.run(pair_terms{at, generator, lowest_bit(turn.generator)}, at.lists.capacity);
      queue_.run(mix_terms<Rule>{at, generator, rule, routes_.after(index, turn.generator),
                                 filter_of(plan, owner, rules_), sums()},
                 at.lists.capacity);
    };
    if (const auto* decay = std::get_if<step::relaxation>(&turn.action))
      queue_with(rule_of(turn, *decay, generator.words + generator.width));
    else
      queue_with(rule_of(turn, std::get<step::rotation>(turn.action)));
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
  route_map routes_;
  /// The current stage's tables of conflicts, then each step's generator and probe.
  actors::buffer plan_words_;
  const std::uint64_t* step_strings_ = nullptr;
  std::array<std::uint32_t, max_route_steps + 1> terms_before_{};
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
