#pragma once

#include "engine/term_pile.hpp"

#include <actors/actors.hpp>

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace pauli {

/// Moves terms to the ranks that own their buckets.
///
/// The terms travel in rounds of bounded size, so that the parcels stay in the cache and the chunks
/// emptied by one round take in the terms that it brings.
template <std::size_t Words>
class redistributor {
public:
  redistributor(actors::communicator& world, chunk_pool& pool)
      : world_{world}, pool_{pool}, parcels_(world.size()) {}

  /// Collective. Returns whether any rank had a term to send.
  bool run(std::span<term_pile<Words>> buckets, std::span<const int> owners) {
    std::vector<std::size_t> leaving;
    std::size_t terms = 0;
    for (std::size_t bucket = 0; bucket < buckets.size(); ++bucket) {
      if (owners[bucket] != world_.rank() && buckets[bucket].size() > 0) {
        leaving.push_back(bucket);
        terms += buckets[bucket].size();
      }
    }
    bytes_sent_ += static_cast<std::int64_t>(terms * sizeof(term<Words>));
    std::size_t most = world_.all_reduce_value(terms, actors::max, "terms to send");

    for (std::size_t done = 0; done < most; done += round_terms) {
      for (std::size_t packed = 0; packed < round_terms && !leaving.empty();) {
        term_pile<Words>& pile = buckets[leaving.back()];
        std::vector<term<Words>>& parcel = parcels_[owners[leaving.back()]];
        pile.drain_chunk(pool_, [&](std::span<const term<Words>> chunk) {
          parcel.insert(parcel.end(), chunk.begin(), chunk.end());
          packed += chunk.size();
        });
        if (pile.size() == 0)
          leaving.pop_back();
      }
      parcels_ = world_.exchange(std::move(parcels_), "terms");
      for (std::vector<term<Words>>& parcel : parcels_) {
        for (const term<Words>& each : parcel)
          buckets[each.bucket].push(each, pool_);
        parcel.clear();
      }
    }
    return most > 0;
  }

  std::int64_t bytes_sent() const { return bytes_sent_; }

private:
  static constexpr std::size_t round_terms = (std::size_t{256} << 10) / sizeof(term<Words>);

  actors::communicator& world_;
  chunk_pool& pool_;
  std::vector<std::vector<term<Words>>> parcels_;
  std::int64_t bytes_sent_ = 0;
};

} // namespace pauli
