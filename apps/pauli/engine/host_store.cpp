#include "engine/host_store.hpp"

#include "circuit/pauli.hpp"
#include "engine/keep_largest.hpp"
#include "engine/redistribute.hpp"
#include "engine/working_set.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace pauli {

namespace {

/// Terms on up to 64 * `Words` qubits, in a pile for each bucket.
///
/// Each bucket goes through all the gates of a stage on its own, while it is in the cache, and its
/// terms are sorted into the buckets of the next stage as they come out.
template <std::size_t Words>
class host_store final : public term_store {
public:
  host_store(actors::communicator& world, const truncation& rules,
             std::pmr::memory_resource& memory)
      : world_{world}, max_terms_{rules.max_terms}, pool_{term_pile<Words>::chunk_bytes, memory},
        working_{rules, pool_, memory}, redistributor_{world, pool_} {}

  bool uses_buckets() const override { return true; }

  std::size_t most_steps() const override { return 1024; }

  void add(packed_terms terms, const partition& sorter) override {
    if (buckets_.empty())
      buckets_ = std::vector<term_pile<Words>>(sorter.buckets());
    for (; !terms.empty(); terms = terms.subspan(2 * Words + 1)) {
      term<Words> added{
          {}, std::bit_cast<double>(terms[2 * Words]), linear_hash(terms.first(2 * Words)), 0};
      std::ranges::copy(terms.first(2 * Words), added.bits.begin());
      sort_in({&added, 1}, sorter);
    }
  }

  void read(const term_visitor& visit) override {
    constexpr std::size_t batch_words = 1 << 15;
    std::vector<std::uint64_t> batch;
    for (const term_pile<Words>& bucket : buckets_) {
      bucket.for_each([&](const term<Words>& each) {
        batch.insert(batch.end(), each.bits.begin(), each.bits.end());
        batch.push_back(std::bit_cast<std::uint64_t>(each.coefficient));
        if (batch.size() >= batch_words) {
          visit(batch);
          batch.clear();
        }
      });
    }
    if (!batch.empty())
      visit(batch);
  }

  std::vector<std::int64_t> bucket_sizes(const partition& /*sorter*/) override {
    std::vector<std::int64_t> sizes(buckets_.size());
    std::ranges::transform(buckets_, sizes.begin(), &term_pile<Words>::size);
    return sizes;
  }

  bool redistribute(std::span<const int> owners) override {
    return redistributor_.run(buckets_, owners);
  }

  stage_result advance(const stage& plan, const partition& sorter) override {
    auto sources = std::exchange(buckets_, std::vector<term_pile<Words>>(sorter.buckets()));
    working_.prepare(plan);
    std::size_t count = plan.operations.size();
    stage_result found{std::vector<std::int64_t>(count), {}};
    std::vector<long double> sums(count);
    // To find the largest terms after a gate, all buckets have to pass it together.
    std::size_t batch = max_terms_ ? sources.size() : 1;
    for (std::size_t first = 0; first < sources.size(); first += batch) {
      for (term_pile<Words>& source : std::span{sources}.subspan(first, batch))
        working_.load(source, plan);
      for (std::size_t index = 0; index < count && (max_terms_ || working_.size() > 0); ++index) {
        working_.apply(plan, index);
        if (max_terms_)
          keep_largest(world_, working_, *max_terms_, cut_);
        if (const auto* reading = std::get_if<readout>(&plan.operations[index].pass))
          sums[index] += working_.expectation(*reading);
        found.terms[index] += working_.size();
      }
      working_.unload([&](std::span<term<Words>> some) { sort_in(some, sorter); });
    }
    for (std::size_t index = 0; index < count; ++index)
      if (std::holds_alternative<readout>(plan.operations[index].pass))
        found.readings.push_back(static_cast<double>(sums[index]));
    return found;
  }

  std::int64_t visits() const override { return working_.visits(); }

  store_totals totals() override { return {working_.dropped(), redistributor_.bytes_sent()}; }

private:
  /// Copies terms to their buckets. There are too many buckets for the cache, so each loop asks for
  /// what the next one needs.
  [[gnu::noinline]] void sort_in(std::span<term<Words>> some, const partition& sorter) {
    for (term<Words>& each : some) {
      each.bucket = sorter.bucket_of(each.bits);
      __builtin_prefetch(&buckets_[each.bucket]);
    }
    for (const term<Words>& each : some)
      prefetch(&buckets_[each.bucket].vacancy(pool_));
    for (const term<Words>& each : some) {
      buckets_[each.bucket].vacancy(pool_) = each;
      buckets_[each.bucket].commit(!each.is_hole());
    }
  }

  actors::communicator& world_;
  std::optional<std::int64_t> max_terms_;
  chunk_pool pool_;
  working_set<Words> working_;
  redistributor<Words> redistributor_;
  std::vector<term_pile<Words>> buckets_;
  /// Where `keep_largest` has last cut.
  double cut_ = 0;
};

} // namespace

std::unique_ptr<term_store> make_host_store(actors::communicator& world, int qubits,
                                            const truncation& rules,
                                            std::pmr::memory_resource& memory) {
  switch (words_for(qubits)) {
  case 1:
    return std::make_unique<host_store<1>>(world, rules, memory);
  case 2:
    return std::make_unique<host_store<2>>(world, rules, memory);
  case 4:
    return std::make_unique<host_store<4>>(world, rules, memory);
  case 8:
    return std::make_unique<host_store<8>>(world, rules, memory);
  default:
    return std::make_unique<host_store<max_qubits / 64>>(world, rules, memory);
  }
}

} // namespace pauli
