#pragma once

#include "device/route.hpp"
#include "device/worker.hpp"
#include "engine/portable.hpp"
#include "engine/term.hpp"
#include "engine/truncation.hpp"

#include <cstddef>
#include <cstdint>

namespace pauli {

/// A string in device memory. Its width is not a template parameter, so each pass is compiled once.
struct string_ref {
  const std::uint64_t* words = nullptr;
  std::uint32_t width = 0;

  PAULI_PORTABLE std::size_t size() const { return width; }
  PAULI_PORTABLE std::uint64_t operator[](std::size_t index) const { return words[index]; }
};

/// The route of a place that holds no term. That of a term always has the bit `stage_end`.
inline constexpr std::uint64_t hole = 0;

/// A rank's terms, as a pass sees them: numbered places in pages, so that the array grows without a
/// copy. A page holds its routes, then its coefficients, then its strings.
struct term_array {
  static constexpr std::uint32_t page_terms = 4096;

  /// The address of each page.
  const std::uint64_t* pages = nullptr;
  /// The words in a string.
  std::uint32_t width = 0;
  std::uint32_t capacity = 0;

  /// One place of the array.
  struct place {
    std::uint64_t* route;
    std::uint64_t* words;
    std::uint32_t width;

    PAULI_PORTABLE string_ref bits() const { return {words, width}; }
    PAULI_PORTABLE double coefficient() const { return same_bits<double>(route[page_terms]); }

    PAULI_PORTABLE void update(double new_coefficient, std::uint64_t new_route) const {
      route[page_terms] = same_bits<std::uint64_t>(new_coefficient);
      *route = new_route;
    }

    template <class Bits>
    PAULI_PORTABLE void assign(const Bits& new_bits, double new_coefficient,
                               std::uint64_t new_route) const {
      for (std::uint32_t word = 0; word < width; ++word)
        words[word] = new_bits[word];
      update(new_coefficient, new_route);
    }
  };

  PAULI_PORTABLE place operator[](std::uint32_t index) const {
    auto* page = same_bits<std::uint64_t*>(pages[index / page_terms]);
    std::uint32_t offset = index % page_terms;
    return {page + offset, page + (2 * page_terms + offset * width), width};
  }

  /// Shows `visit` this worker's share of the terms before `end`.
  template <class Visit>
  PAULI_PORTABLE void for_each(worker self, std::uint32_t end, Visit visit) const {
    for (std::uint32_t index = self.index; index < end; index += self.count)
      if (place each = (*this)[index]; *each.route != hole)
        visit(each);
  }
};

/// The sums over the dropped terms, each in many parts, so that few workers add to one at a time.
struct partial_sums {
  static constexpr std::uint32_t parts = 1024;

  // NOLINTBEGIN(modernize-avoid-c-arrays): device code cannot call the members of std::array
  double squares[parts];
  double magnitudes[parts];
  // NOLINTEND(modernize-avoid-c-arrays)

  PAULI_PORTABLE void add_losses(worker self, const losses& dropped) {
    if (dropped.magnitudes == 0)
      return;
    atomic_add(squares[self.index % parts], dropped.squares);
    atomic_add(magnitudes[self.index % parts], dropped.magnitudes);
  }
};

} // namespace pauli
