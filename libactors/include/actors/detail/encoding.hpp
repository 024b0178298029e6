#pragma once

// The encoding is the parts in order, with no names or types: the call's check has compared those.
// A container starts with its length, an optional with 0 or 1, and a variant with its index. These
// numbers take seven bits a byte, lowest first. Every value takes at least one byte.

#include "actors/detail/signature.hpp"

#include <ranges>
#include <tuple>

namespace actors::detail {

/// How deep containers may nest. It bounds the stack that a recursive type takes.
inline constexpr std::size_t deepest_nesting = 500;

/// Items that are copied as one block. A bool is not, because most bytes are not a bool.
template <class Items>
concept block_of_bytes = std::ranges::contiguous_range<Items> &&
                         form_of<std::ranges::range_value_t<Items>> == form::bytes &&
                         !std::is_same_v<std::ranges::range_value_t<Items>, bool>;

/// Calls `visit` with all the fields of a tuple, an aggregate or a type with `actors_fields`.
template <class T, class Visit>
void visit_parts(T& whole, Visit visit) {
  using plain = std::remove_const_t<T>;
  if constexpr (form_of<plain> == form::listed)
    std::apply(visit, actors_fields(const_cast<plain&>(whole)));
  else if constexpr (form_of<plain> == form::tuple)
    std::apply(visit, whole);
  else
    detail::visit_aggregate(whole, visit);
}

} // namespace actors::detail
