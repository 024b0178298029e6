#pragma once

#include "engine/key_matcher.hpp"
#include "engine/step_rule.hpp"
#include "engine/term.hpp"
#include "engine/term_pile.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

namespace pauli {

/// Finds, among the terms of a step with generator G, those with strings S and SG.
///
/// Their hashes differ by that of G, so the smaller of the two is a key that they share. Only terms
/// with equal keys compare their strings.
template <std::size_t Words>
class pair_finder {
public:
  explicit pair_finder(key_matcher& matcher) : matcher_{matcher} {}

  /// Calls `visit` with the two terms of each pair, and returns the lone terms. Overwrites `terms`.
  template <class Visit>
  [[gnu::always_inline]] term_list<Words>
  split(term_list<Words> terms, const hashed_string<Words>& generator, Visit visit) {
    std::span<const key_matcher::match> matches = match(terms, generator.hash);
    for (std::size_t index = 0; index < matches.size(); ++index) {
      if (index + lookahead < matches.size()) {
        prefetch(terms[matches[index + lookahead].own]);
        prefetch(terms[matches[index + lookahead].other]);
      }
      auto [own, other] = matches[index];
      term<Words>* first = terms[own];
      for (; first != nullptr && other != key_matcher::none; other = matcher_.before(other)) {
        term<Words>* second = terms[other];
        if (second != nullptr && are_pair(first->bits, second->bits, generator.bits)) [[likely]] {
          visit(*first, *second);
          terms[own] = terms[other] = nullptr;
          break;
        }
      }
    }
    return without_nulls(terms);
  }

private:
  static constexpr std::size_t lookahead = 8;

  [[gnu::noinline]] std::span<const key_matcher::match> match(term_list<Words> terms,
                                                              std::uint32_t generator_hash) {
    std::uint32_t* keys = matcher_.room_for(terms.size());
#pragma GCC unroll 4
    for (const term<Words>* each : terms)
      *keys++ = std::min(each->hash, each->hash ^ generator_hash);
    return matcher_.find();
  }

  key_matcher& matcher_;
};

} // namespace pauli
