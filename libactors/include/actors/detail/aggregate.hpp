#pragma once

// Finds the fields of a plain aggregate by trying which initialisers it takes.

#include "actors/detail/field_lists.hpp"

#include <type_traits>
#include <utility>

namespace actors::detail {

struct any_field {
  template <class Field>
  operator Field() const;
};

// The deleted conversions keep the compiler from trying the first field of a field instead.
template <class T>
struct any_base_of {
  template <class Base>
    requires std::is_base_of_v<Base, T>
  operator Base() const;
  template <class Other>
  operator Other() const = delete;
};

struct any_union {
  template <class Union>
    requires std::is_union_v<Union>
  operator Union() const;
  template <class Other>
  operator Other() const = delete;
};

inline constexpr std::size_t unknown_fields = most_fields + 1;

/// The number of fields, or `unknown_fields` where a structured binding might not compile.
template <class T, std::size_t Found = 0>
constexpr std::size_t count_fields() {
  if constexpr (takes_fields<T, any_union>(field_count<Found>{}))
    return unknown_fields; // NOLINT(bugprone-branch-clone): the order of the tests matters
  else if constexpr (Found < most_fields &&
                     takes_fields<T>(field_count<Found + (Found < most_fields ? 1 : 0)>{}))
    return count_fields<T, Found + 1>();
  else if constexpr (takes_fields<T, any_field>(field_count<Found>{}))
    return unknown_fields;
  else
    return takes_fields<T>(field_count<Found>{}) ? Found : unknown_fields;
}

template <class T>
concept plain_aggregate = std::is_class_v<T> && std::is_aggregate_v<T> && !requires {
  std::tuple_size<T>::value; // NOLINT(modernize-type-traits): tuple_size_v is an error if absent
} && !takes_fields<T, any_base_of<T>>(field_count<0>{}) && count_fields<T>() != unknown_fields;

/// Returns `visit(fields...)`.
template <class T, class Visit>
auto visit_aggregate(T& whole, Visit visit) {
  return detail::visit_fields(whole, visit, field_count<count_fields<std::remove_const_t<T>>()>{});
}

} // namespace actors::detail
