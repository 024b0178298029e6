#pragma once

#include <vector>

namespace actors::detail {

/// Makes sure that `items` can grow to `count` without allocating, and so without throwing.
template <class T>
void make_room(std::vector<T>& items, std::size_t count) {
  if (items.capacity() < count) [[unlikely]]
    items.reserve(2 * count);
}

} // namespace actors::detail
