#pragma once

#include "actors/device_span.hpp"
#include "actors/element.hpp"

#include <cstddef>
#include <ranges>
#include <span>

namespace actors {

namespace detail {

/// A `device_span`, or what `buffer::as` returns.
template <class Data>
concept placed_data = is_placed<std::remove_cvref_t<Data>>;

template <class Data>
concept writable_placed_data =
    placed_data<Data> && !std::is_const_v<typename std::remove_cvref_t<Data>::element_type>;

template <class Data>
struct element_trait {};

template <std::ranges::range Data>
struct element_trait<Data> {
  using type = std::ranges::range_value_t<Data>;
};

template <placed_data Data>
struct element_trait<Data> {
  using type = std::remove_const_t<typename std::remove_cvref_t<Data>::element_type>;
};

} // namespace detail

/// The element type of `Data`.
template <class Data>
using element_of = typename detail::element_trait<Data>::type;

/// Elements that a call may read: a vector, an array, a span or the like.
template <class Data>
concept readable_data = std::ranges::contiguous_range<Data> && std::ranges::sized_range<Data> &&
                        element<element_of<Data>>;

/// Elements that a call may write.
template <class Data>
concept writable_data =
    readable_data<Data> &&
    !std::is_const_v<std::remove_reference_t<std::ranges::range_reference_t<Data>>>;

/// A container whose length the receiver need not know, such as a vector or a string.
template <class Container>
concept parcel = writable_data<Container> && std::default_initializable<Container> &&
                 requires(Container container) { container.resize(std::size_t{}); };

/// One element, or a parcel of any length. The `_value` calls carry these, and `structured` types.
template <class T>
concept transferable = element<T> || parcel<T>;

/// Element counts, one for each rank.
using counts = std::span<const std::size_t>;

} // namespace actors
