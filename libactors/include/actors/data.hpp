#pragma once

#include "actors/element.hpp"

#include <cstddef>
#include <ranges>
#include <span>

namespace actors {

/// The element type of `Data`.
template <class Data>
using element_of = std::ranges::range_value_t<Data>;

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

/// What the `_value` calls carry: one element, or a parcel of any length.
template <class T>
concept transferable = element<T> || parcel<T>;

/// Element counts, one for each rank.
using counts = std::span<const std::size_t>;

} // namespace actors
