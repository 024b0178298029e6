#pragma once

// What a type is made of.

#include "actors/detail/aggregate.hpp"
#include "actors/element.hpp"

#include <optional>
#include <tuple>
#include <variant>

namespace actors::detail {

/// How a value is encoded.
enum class form : std::uint8_t {
  none,
  /// As it lies in memory.
  bytes,
  /// The fields that `actors_fields` lists.
  listed,
  aggregate,
  tuple,
  array,
  optional,
  variant,
  sequence,
  set,
  map,
  /// By `foreign_codec`.
  foreign,
};

/// A last resort, which `caf.hpp` specialises: `write(encoder&, const T&)` and `read(decoder&,
/// T&)`.
template <class T>
struct foreign_codec {};

template <class T>
concept has_foreign_codec = requires { &foreign_codec<T>::read; };

// It beats the function of a base class, which would leave out the derived class's fields.
template <class T>
void actors_fields(T&) = delete;

template <class T>
concept lists_fields = requires(T& value) { actors_fields(value); };

/// A type that travels as its `sizeof(T)` bytes when it is the whole value.
template <class T>
concept bytewise = element<T> && !lists_fields<std::remove_cv_t<T>>;

template <class... Parts>
struct part_list {};

template <form Form, class... Parts>
struct made_of {
  static constexpr form how = Form;
  using parts = part_list<Parts...>;
};

template <class T>
struct standard_type : made_of<form::none> {};
template <class... Parts>
struct standard_type<std::tuple<Parts...>> : made_of<form::tuple, Parts...> {};
template <class First, class Second>
struct standard_type<std::pair<First, Second>> : made_of<form::tuple, First, Second> {};
template <class Item>
struct standard_type<std::optional<Item>> : made_of<form::optional, Item> {};
template <class... Choices>
struct standard_type<std::variant<Choices...>> : made_of<form::variant, Choices...> {};
template <class Item, std::size_t Length>
struct standard_type<std::array<Item, Length>> : made_of<form::array, Item> {
  static constexpr std::size_t length = Length;
};
template <class Item, std::size_t Length>
// NOLINTNEXTLINE(modernize-avoid-c-arrays)
struct standard_type<Item[Length]> : standard_type<std::array<Item, Length>> {};

/// Going by the name spares the containers' headers, and leaves out a class that derives from one
/// and may hold more.
template <class T>
concept standard_container = requires(T& container) {
  typename T::allocator_type;
  container.clear();
} && name_of<T>().starts_with("std::");

/// The state of a comparison or a hash function would not arrive.
template <class T>
concept has_stateless_keys =
    std::is_empty_v<typename T::key_compare> ||
    (std::is_empty_v<typename T::hasher> && std::is_empty_v<typename T::key_equal>);

struct list_parts {
  using if_unbound = std::false_type;

  template <class... Fields>
  part_list<Fields...> operator()(Fields&...) const {
    return {};
  }
};

/// Only a const reference binds to a bit-field or a packed field.
struct list_const_parts {
  template <class... Fields>
  part_list<Fields...> operator()(const Fields&...) const {
    return {};
  }
};

template <form Form, class... Parts>
constexpr made_of<Form, Parts...> with_parts(part_list<Parts...>) {
  return {};
}

template <class... Fields>
constexpr made_of<form::listed, Fields...> listed_in(std::type_identity<std::tuple<Fields&...>>) {
  return {};
}

template <class Other>
constexpr made_of<form::none> listed_in(Other) {
  return {};
}

template <standard_container T>
constexpr auto classify_container() {
  if constexpr (requires(T& items) { items.push_back(std::declval<typename T::value_type>()); })
    return made_of<form::sequence, typename T::value_type>{};
  else if constexpr (!has_stateless_keys<T>)
    return made_of<form::none>{};
  else if constexpr (requires { typename T::mapped_type; })
    return made_of<form::map, typename T::key_type, typename T::mapped_type>{};
  else
    return made_of<form::set, typename T::key_type>{};
}

template <class T>
concept element_with_fields = element<T> && plain_aggregate<T>;

template <class T>
using parts_of = decltype(visit_aggregate(std::declval<T&>(), list_parts{}));

template <class T>
concept aggregate_of_objects =
    plain_aggregate<T> && !std::is_same_v<parts_of<T>, list_parts::if_unbound>;

template <class T>
constexpr auto classify() {
  if constexpr (!std::is_object_v<T> || !std::is_same_v<T, std::remove_cv_t<T>>)
    return made_of<form::none>{};
  else if constexpr (lists_fields<T>)
    return detail::listed_in(std::type_identity<decltype(actors_fields(std::declval<T&>()))>{});
  else if constexpr (standard_type<T>::how != form::none)
    return standard_type<T>{};
  else if constexpr (element<T> && !std::is_move_assignable_v<T>) // It has a reference or a const.
    return made_of<form::none>{};
  else if constexpr (element_with_fields<T>)
    return with_parts<form::bytes>(
        decltype(detail::visit_aggregate(std::declval<const T&>(), list_const_parts{})){});
  else if constexpr (element<T>)
    return made_of<form::bytes>{};
  else if constexpr (standard_container<T>)
    return classify_container<T>();
  else if constexpr (aggregate_of_objects<T>)
    return detail::with_parts<form::aggregate>(parts_of<T>{});
  else if constexpr (has_foreign_codec<T>)
    return made_of<form::foreign>{};
  else
    return made_of<form::none>{};
}

template <class T>
using structure_of = decltype(classify<T>());

} // namespace actors::detail
