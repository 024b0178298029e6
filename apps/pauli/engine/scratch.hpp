#pragma once

#include <cstddef>
#include <memory_resource>
#include <vector>

namespace pauli {

/// Gives `scratch` at least `size` elements. If it has to grow, it loses its contents, so that the
/// old and the new block are not held at once.
template <class Element>
Element* make_room(std::pmr::vector<Element>& scratch, std::size_t size) {
  if (scratch.size() < size) [[unlikely]] {
    scratch = std::pmr::vector<Element>{scratch.get_allocator()};
    scratch.resize(size + size / 8);
  }
  return scratch.data();
}

} // namespace pauli
