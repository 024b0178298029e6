#pragma once

#include "engine/coset_table.hpp"
#include "engine/key_matcher.hpp"
#include "engine/prepared_fusion.hpp"
#include "engine/scratch.hpp"
#include "engine/survival.hpp"
#include "engine/term_pile.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

namespace pauli {

/// Does for a group of a `fusion` what `step_mixer` does for a step.
///
/// One term of each coset is its *leader*, and the others find it by a key, as a pair's terms do.
template <std::size_t Words>
class fused_mixer {
public:
  struct work {
    prepared_fusion<Words>& fused;
    const fusion::group& group;
    double cutoff;
  };

  fused_mixer(term_pile<Words>& terms, chunk_pool& pool, key_matcher& matcher,
              std::pmr::memory_resource& memory)
      : terms_{terms}, pool_{pool}, matcher_{matcher}, table_{memory}, leaders_{&memory},
        positions_{&memory}, layouts_{&memory}, members_{&memory} {}

  /// Overwrites `picked`.
  survival_tally mix(term_list<Words> picked, const work& job) {
    tally_ = {};
    while (!picked.empty()) {
      match_list followers = match(picked, job.fused);
      mix_cosets(take_leaders(picked, followers), picked, followers, job);
      std::size_t count = 0;
      for (term_list<Words> lone = without_nulls(picked); !lone.empty();
           lone = lone.subspan(count)) {
        count = std::min(lone.size(), lone_batch);
        mix_cosets(lone.first(count), {}, {}, job);
      }
      picked = {picked.begin(), std::ranges::copy(strays_, picked.begin()).out};
      strays_.clear();
    }
    return tally_;
  }

private:
  using match_list = std::span<key_matcher::match>;

  static constexpr std::size_t lookahead = 8;
  static constexpr std::size_t lone_batch = 2 * coset_table::tile_cosets;

  struct member {
    term<Words>* own;
    /// Its cell in the table, with `sign_bit` if that holds the negative.
    std::uint64_t cell;
  };

  static constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63;

  static std::uint64_t sign_of(fusion::layout where, std::size_t place) {
    return std::uint64_t{where.signs} >> place << 63;
  }

  static double flip(double value, std::uint64_t sign) {
    return same_bits<double>(same_bits<std::uint64_t>(value) ^ sign);
  }

  /// Matches each term with the first one that has its key.
  [[gnu::noinline]] match_list match(term_list<Words> picked, const prepared_fusion<Words>& fused) {
    std::span keys{matcher_.room_for(picked.size()), picked.size()};
    std::ranges::transform(picked, keys.begin(), &term<Words>::hash);
    for (std::uint32_t& key : keys)
      key = fused.key_of(key);
    match_list matches = matcher_.find();

    std::uint32_t* earlier = make_room(positions_, picked.size());
    std::iota(earlier, earlier + picked.size(), 0);
    for (auto [own, other] : matches)
      earlier[own] = other;
    for (std::uint32_t moves = 1; std::exchange(moves, 0) != 0;) {
      for (auto& [own, other] : matches) {
        moves |= other ^ earlier[other];
        earlier[own] = other = earlier[other];
      }
    }
    return matches;
  }

  /// Moves the leaders out of `picked`, and gives each follower its leader's new position.
  [[gnu::noinline]] term_list<Words> take_leaders(term_list<Words> picked, match_list followers) {
    term<Words>** leaders = make_room(leaders_, followers.size());
    std::uint32_t count = 0;
    for (key_matcher::match& each : followers) {
      leaders[count] = std::exchange(picked[each.other], nullptr);
      auto is_new = static_cast<std::uint32_t>(leaders[count] != nullptr);
      std::uint32_t& coset = positions_[each.other];
      each.other = coset ^= (coset ^ count) & -is_new;
      count += is_new;
    }
    return {leaders, count};
  }

  void mix_cosets(term_list<Words> leaders, term_list<Words> picked, match_list followers,
                  const work& job) {
    cells_ = table_.open(leaders.size(), job.fused.basis().size());
    member* first = make_room(members_, leaders.size() + followers.size());
    member* end =
        place_followers(place_leaders(first, leaders, job), leaders, picked, followers, job);
    put({first, end});
    tally_ += table_.rotate(job.group, job.cutoff);
    take_back({first, end});
    add_new_terms(leaders, job);
  }

  [[gnu::noinline]] void put(std::span<const member> members) {
    for (auto [own, cell] : members)
      cells_[cell & ~sign_bit] = flip(own->coefficient, cell & sign_bit);
  }

  [[gnu::noinline]] member* place_leaders(member* next, term_list<Words> leaders, const work& job) {
    fusion::layout* layouts = make_room(layouts_, leaders.size());
    std::size_t dimension = job.fused.basis().size();
    for (std::size_t coset = 0; coset < leaders.size(); ++coset) {
      if (coset + lookahead < leaders.size())
        prefetch(leaders[coset + lookahead]);
      fusion::layout where = layouts[coset] = job.fused.layout_of(leaders[coset]->bits, job.group);
      *next++ = {leaders[coset],
                 coset_table::cell_of(coset, where.place, dimension) | sign_of(where, where.place)};
    }
    return next;
  }

  [[gnu::noinline]] member* place_followers(member* next, term_list<Words> leaders,
                                            term_list<Words> picked, match_list followers,
                                            const work& job) {
    const prepared_fusion<Words>& fused = job.fused;
    const fusion::layout* layouts = layouts_.data();
    std::size_t dimension = fused.basis().size();
    for (std::size_t index = 0; index < followers.size(); ++index) {
      if (index + lookahead < followers.size())
        prefetch(picked[followers[index + lookahead].own]);
      auto [position, coset] = followers[index];
      term<Words>& own = *std::exchange(picked[position], nullptr);
      unsigned product = fused.product_between(own.bits, leaders[coset]->bits);
      if (!are_pair(own.bits, leaders[coset]->bits, fused.product(product).bits)) [[unlikely]] {
        strays_.push_back(&own);
        continue;
      }
      std::size_t place = layouts[coset].place ^ product;
      *next++ = {&own,
                 coset_table::cell_of(coset, place, dimension) | sign_of(layouts[coset], place)};
    }
    return next;
  }

  [[gnu::noinline]] void take_back(std::span<const member> members) {
    for (auto [own, cell] : members)
      own->coefficient = flip(std::exchange(cells_[cell & ~sign_bit], 0), cell & sign_bit);
  }

  [[gnu::noinline]] void add_new_terms(term_list<Words> leaders, const work& job) {
    std::size_t dimension = job.fused.basis().size();
    for (std::size_t first = 0; first < leaders.size(); first += coset_table::tile_cosets) {
      for (auto [coset, place] : table_.filled(job.group, first)) {
        fusion::layout where = layouts_[coset];
        term<Words>& made = terms_.vacancy(pool_);
        made.set_product(*leaders[coset], job.fused.product(place ^ where.place));
        made.coefficient =
            flip(std::exchange(cells_[coset_table::cell_of(coset, place, dimension)], 0),
                 sign_of(where, place));
        terms_.commit(true);
      }
    }
  }

  term_pile<Words>& terms_;
  chunk_pool& pool_;
  key_matcher& matcher_;
  coset_table table_;
  double* cells_ = nullptr;
  std::pmr::vector<term<Words>*> leaders_;
  /// For each picked term, the position of an earlier one with its key, or else its own. Later, for
  /// a leader, its position in `leaders_`.
  std::pmr::vector<std::uint32_t> positions_;
  /// For each leader.
  std::pmr::vector<fusion::layout> layouts_;
  std::pmr::vector<member> members_;
  /// The terms that have only the key in common with their leader.
  std::vector<term<Words>*> strays_;
  survival_tally tally_;
};

} // namespace pauli
