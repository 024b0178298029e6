#pragma once

#include "engine/chunk_pool.hpp"
#include "engine/term.hpp"

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

namespace pauli {

/// Some of the terms of a pile.
template <std::size_t Words>
using term_list = std::span<term<Words>*>;

template <std::size_t Words>
[[gnu::noinline]] term_list<Words> without_nulls(term_list<Words> terms) {
  std::size_t count = 0;
#pragma GCC unroll 4
  for (term<Words>* each : terms) {
    terms[count] = each;
    count += static_cast<std::size_t>(each != nullptr);
  }
  return terms.first(count);
}

/// Terms in no particular order, in chunks that belong to a pool.
template <std::size_t Words>
class term_pile {
public:
  using value_type = term<Words>;

  static constexpr std::size_t chunk_terms = 64;
  static constexpr std::size_t chunk_bytes = chunk_terms * sizeof(value_type);

  term_pile() = default;
  term_pile(const term_pile&) = delete;
  term_pile& operator=(const term_pile&) = delete;
  ~term_pile() = default;

  std::size_t size() const {
    return chunks_.size() * chunk_terms - static_cast<std::size_t>(end_ - next_);
  }

  std::size_t chunks() const { return chunks_.size(); }

  /// The terms in chunk number `index`. All chunks but the last are full.
  std::span<value_type> chunk(std::size_t index) const { return filled(chunks_[index]); }

  /// Room for one more term, which joins the pile only through `commit`.
  value_type& vacancy(chunk_pool& pool) {
    if (next_ == end_) [[unlikely]]
      add_chunk(pool);
    return *next_;
  }

  /// Keeps the term just written to the vacancy, or not, without a branch.
  void commit(bool keep) { next_ += static_cast<std::size_t>(keep); }

  void push(const value_type& added, chunk_pool& pool) {
    vacancy(pool) = added;
    ++next_;
  }

  template <class Visit>
  void for_each(Visit visit) const {
    for (value_type* chunk : chunks_)
      for (value_type& each : filled(chunk))
        visit(each);
  }

  /// Shows `visit` the newest chunk's terms and removes them. It must not add to this pile.
  template <class Visit>
  void drain_chunk(chunk_pool& pool, Visit visit) {
    if (chunks_.size() > 1)
      prefetch_chunk(chunks_[chunks_.size() - 2]);
    visit(filled(chunks_.back()));
    pool.give_back(chunks_.back());
    chunks_.pop_back();
    next_ = end_ = chunks_.empty() ? nullptr : chunks_.back() + chunk_terms;
  }

  /// Visits and removes every term, returning each chunk as soon as it has been read.
  template <class Visit>
  void drain(chunk_pool& pool, Visit visit) {
    while (!chunks_.empty())
      drain_chunk(pool, [&](std::span<const value_type> terms) {
        for (const value_type& each : terms)
          visit(each);
      });
  }

  friend void swap(term_pile& left, term_pile& right) noexcept {
    std::swap(left.next_, right.next_);
    std::swap(left.end_, right.end_);
    std::swap(left.chunks_, right.chunks_);
  }

private:
  std::span<value_type> filled(value_type* chunk) const {
    return {chunk, chunk == chunks_.back() ? next_ : chunk + chunk_terms};
  }

  static void prefetch_chunk(const value_type* chunk) {
    for (std::size_t offset = 0; offset < chunk_bytes; offset += 64)
      __builtin_prefetch(reinterpret_cast<const char*>(chunk) + offset);
  }

  [[gnu::noinline]] void add_chunk(chunk_pool& pool) {
    chunks_.push_back(static_cast<value_type*>(pool.take()));
    next_ = chunks_.back();
    end_ = next_ + chunk_terms;
  }

  value_type* next_ = nullptr;
  value_type* end_ = nullptr;
  std::vector<value_type*> chunks_;
};

} // namespace pauli
