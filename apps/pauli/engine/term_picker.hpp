#pragma once

#include "engine/column_index.hpp"
#include "engine/generator.hpp"
#include "engine/scratch.hpp"
#include "engine/term.hpp"
#include "engine/term_pile.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <span>
#include <vector>

namespace pauli {

/// Lists the terms of a growing pile that a step can change, without reading the others.
///
/// Each word of the strings enters a `column_index` only when a generator asks about it. To bound
/// the memory, the index covers no more than `most_chunks` chunks, and any further terms are read.
template <std::size_t Words>
class term_picker {
public:
  explicit term_picker(std::pmr::memory_resource& memory, std::size_t most_chunks = 1 << 14)
      : most_chunks_{most_chunks}, columns_{2 * Words, memory}, masks_{&memory}, picked_{&memory} {}

  /// Must be called when terms have left the pile or moved within it.
  void forget() { indexed_ = {}; }

  /// A term's pattern has bit i set if it anticommutes with generator i. This lists the terms whose
  /// pattern's bit is set in `patterns`; by default, those that anticommute with a lone generator.
  [[gnu::noinline]] term_list<Words> anticommuting(const term_pile<Words>& terms,
                                                   std::span<const generator<Words>> generators,
                                                   unsigned patterns = 0b10) {
    std::size_t covered = std::min(terms.chunks(), most_chunks_);
    std::span masks{make_room(masks_, (1 + generators.size()) * covered), covered};
    auto sums_of = [&](std::size_t index) {
      return std::span{masks.data() + (1 + index) * covered, covered};
    };
    for (std::size_t index = 0; index < generators.size(); ++index) {
      extend_index(terms, covered, generators[index].conflicts);
      columns_.add_up(generators[index].conflicts, sums_of(index));
    }
    for (std::size_t chunk = 0; chunk < covered; ++chunk) {
      masks[chunk] = 0;
      for (unsigned rest = patterns; rest != 0; rest &= rest - 1) {
        std::uint64_t fitting = ~std::uint64_t{0};
        for (std::size_t index = 0; index < generators.size(); ++index)
          fitting &= sums_of(index)[chunk] ^ (std::uint64_t{lowest_one(rest) >> index & 1} - 1);
        masks[chunk] |= fitting;
      }
    }
    if (std::size_t count = terms.size(); count < covered * chunk_terms)
      masks.back() &= (std::uint64_t{1} << count % chunk_terms) - 1;

    term<Words>** first = make_room(picked_, terms.size());
    term<Words>** next = first;
    for (std::size_t chunk = 0; chunk < covered; ++chunk) {
      term<Words>* base = terms.chunk(chunk).data();
      for (std::uint64_t mask = masks[chunk]; mask != 0; mask &= mask - 1)
        *next++ = base + lowest_one(mask);
    }
    for (std::size_t chunk = covered; chunk < terms.chunks(); ++chunk) {
      for (term<Words>& each : terms.chunk(chunk)) {
        unsigned own = 0;
        for (std::size_t index = 0; index < generators.size(); ++index)
          own |= static_cast<unsigned>(anticommute(each.bits, generators[index].string.bits))
                 << index;
        *next = &each;
        next += patterns >> own & 1;
      }
    }
    return {first, next};
  }

  /// Reads all terms, and holes too.
  template <class Predicate>
  [[gnu::noinline]] term_list<Words> matching(const term_pile<Words>& terms, Predicate wanted) {
    term<Words>** first = make_room(picked_, terms.size());
    term<Words>** next = first;
    terms.for_each([&](term<Words>& each) {
      *next = &each;
      next += wanted(each) ? 1 : 0;
    });
    return {first, next};
  }

private:
  static constexpr std::size_t chunk_terms = term_pile<Words>::chunk_terms;
  static_assert(chunk_terms == column_index::block_terms);

  /// The last chunk enters whole, with whatever its unused places hold.
  void extend_index(const term_pile<Words>& terms, std::size_t chunks,
                    std::span<const std::size_t> positions) {
    if (chunks > columns_.capacity()) {
      forget();
      columns_.reset(std::min(chunks + chunks / 4, most_chunks_));
    }
    std::size_t count = std::min(terms.size(), chunks * chunk_terms);
    for (std::size_t position : positions) {
      std::size_t word = position / 64;
      if (indexed_[word] == count)
        continue;
      for (std::size_t chunk = indexed_[word] / chunk_terms; chunk < chunks; ++chunk)
        columns_.set(chunk, word,
                     reinterpret_cast<const std::byte*>(&terms.chunk(chunk).data()->bits[word]),
                     sizeof(term<Words>));
      indexed_[word] = count;
    }
  }

  std::size_t most_chunks_;
  column_index columns_;
  /// For each word of a string, the terms that `columns_` has.
  std::array<std::size_t, 2 * Words> indexed_{};
  /// For each chunk, the terms picked from it; then those that anticommute with each generator.
  std::pmr::vector<std::uint64_t> masks_;
  std::pmr::vector<term<Words>*> picked_;
};

} // namespace pauli
