#include "input/term_collector.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace pauli {

namespace {

/// A term's place in the list, and its first factors as numbers that order as they do. Sorting
/// these seldom has to reach the factors themselves, which are all over the memory.
struct sort_key {
  std::array<std::uint64_t, 3> start{};
  std::size_t index = 0;
};

sort_key sort_key_of(const observable& terms, std::size_t index) {
  constexpr std::size_t bits = 12;
  constexpr std::size_t per_word = 64 / bits;
  static_assert(4 * max_qubits <= 1 << bits);
  sort_key key{{}, index};
  const std::vector<factor>& factors = terms[index].factors;
  for (std::size_t place = 0; place < std::min(factors.size(), key.start.size() * per_word);
       ++place)
    key.start[place / per_word] |= (std::uint64_t{factors[place].qubit} * 4 +
                                    static_cast<std::uint64_t>(factors[place].matrix))
                                   << bits * (per_word - 1 - place % per_word);
  return key;
}

} // namespace

term_collector::term_collector(const lexer& input, const circuit& target, std::size_t term_limit)
    : input_{input}, target_{target}, term_limit_{term_limit} {}

void term_collector::add_factor(const token& place, char letter, std::uint64_t qubit) {
  constexpr std::string_view states = "01+-rl";
  axis matrix = axis_named(letter);
  bool is_projector = matrix == axis::identity && letter != 'I';
  if (is_projector && states.find(letter) == std::string_view::npos)
    input_.fail(place, fmt::format("{} is none of I X Y Z, nor of the projectors 0 1 + - r l",
                                   shown({&letter, 1})));
  if (std::cmp_greater_equal(qubit, target_.qubits))
    input_.fail(place, fmt::format("{}{}{} is out of range: the circuit's qubits are 0 to {}",
                                   letter, is_projector ? "_" : "", qubit, target_.qubits - 1));
  if (used_[qubit])
    input_.fail(place, fmt::format("qubit {} appears twice in one term", qubit));
  used_[qubit] = true;
  auto index = static_cast<qubit_index>(qubit);
  if (is_projector) {
    std::size_t state = states.find(letter);
    projectors_.push_back({{index, axis_named("ZXY"[state / 2])}, state % 2 == 0 ? 1.0 : -1.0});
  } else if (matrix != axis::identity) {
    factors_.push_back({index, matrix});
  }
}

void term_collector::add_string(const token& place, std::string_view letters, string_order order) {
  if (letters.ends_with("..."))
    input_.fail(place, "the string has been cut short with '...': print its to_label()");
  check_width(place, shown(letters), letters.size());
  for (std::size_t qubit = 0; qubit < letters.size(); ++qubit)
    if (char letter =
            letters[order == string_order::first_is_0 ? qubit : letters.size() - 1 - qubit];
        letter != 'I')
      add_factor(place, letter, qubit);
}

void term_collector::check_width(const token& place, std::string_view what,
                                 std::size_t width) const {
  if (std::cmp_less(width, target_.qubits) ||
      (std::cmp_greater(width, target_.qubits) && !target_.is_physical))
    input_.fail(place, fmt::format("{} is for {}, but the circuit has {}", what,
                                   app::counted(static_cast<std::int64_t>(width), "qubit"),
                                   target_.qubits));
}

void term_collector::check_room(std::size_t terms) const {
  if (terms > term_limit_)
    input_.fail(input_.previous(),
                fmt::format("the observable has more than {} terms, the limit", term_limit_));
}

void term_collector::store(double coefficient) {
  check_room(terms_.size() + 1);
  terms_.push_back({coefficient, factors_});
  if (std::vector<factor>& stored = terms_.back().factors; !std::ranges::is_sorted(stored))
    std::ranges::sort(stored);
}

void term_collector::end_term(double coefficient) {
  std::size_t count = projectors_.size();
  if (count > 0) {
    projector_terms_ += std::size_t{1} << std::min<std::size_t>(count, 32);
    if (projector_terms_ > limits::projector_terms)
      input_.fail(input_.previous(),
                  fmt::format("the projectors expand to more than {} terms, the limit",
                              limits::projector_terms));
    coefficient = std::ldexp(coefficient, -static_cast<int>(count));
  }
  std::size_t paulis = factors_.size();
  for (std::size_t subset = 0; subset >> count == 0; ++subset) {
    double sign = 1;
    for (std::size_t index = 0; index < count; ++index) {
      if ((subset >> index & 1) != 0) {
        factors_.push_back(projectors_[index].matrix);
        sign *= projectors_[index].sign;
      }
    }
    store(sign * coefficient);
    factors_.resize(paulis);
  }
  factors_.clear();
  projectors_.clear();
  used_.reset();
}

observable term_collector::sum() && {
  std::vector<sort_key> keys(terms_.size());
  for (std::size_t index = 0; index < keys.size(); ++index)
    keys[index] = sort_key_of(terms_, index);
  std::ranges::sort(keys, [&](const sort_key& left, const sort_key& right) {
    for (std::size_t word = 0; word < left.start.size(); ++word)
      if (left.start[word] != right.start[word])
        return left.start[word] < right.start[word];
    auto order = terms_[left.index].factors <=> terms_[right.index].factors;
    return std::is_eq(order) ? left.index < right.index : std::is_lt(order);
  });
  observable sums;
  sums.reserve(keys.size());
  for (std::size_t place = 0; place < keys.size(); ++place) {
    observable_term& each = terms_[keys[place].index];
    if (place > 0 && keys[place - 1].start == keys[place].start &&
        sums.back().factors == each.factors)
      sums.back().coefficient += each.coefficient;
    else
      sums.push_back(std::move(each));
  }
  std::erase_if(sums, [](const observable_term& each) { return each.coefficient == 0; });
  return sums;
}

} // namespace pauli
