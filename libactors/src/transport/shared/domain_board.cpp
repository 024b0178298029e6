#include "transport/shared/domain_board.hpp"

#include <algorithm>

namespace actors::detail {

domain_tree::domain_tree(std::span<const domain_path> paths) {
  std::size_t depth = std::ranges::max(paths, {}, &domain_path::size).size();
  do {
    nodes_.clear();
    leaves_.clear();
    add(paths, {.end = static_cast<int>(paths.size())}, 0, depth);
  } while (2 * leaves_.size() > paths.size() && depth-- != 0);
}

int domain_tree::add(std::span<const domain_path> paths, node whole, std::size_t level,
                     std::size_t depth) {
  auto run_end = [&](int first) {
    auto part_of = [&](int member) {
      return level < paths[member].size() ? paths[member][level] : -1;
    };
    int end = first + 1;
    while (end < whole.end && part_of(end) == part_of(first))
      ++end;
    return end;
  };
  while (level < depth && run_end(whole.first) == whole.end)
    ++level;

  auto index = static_cast<int>(nodes_.size());
  nodes_.push_back(whole);
  if (level == depth)
    leaves_.push_back(index);
  for (int first = whole.first; level < depth && first < whole.end; first = run_end(first)) {
    int child = add(paths, {first, run_end(first), index}, level + 1, depth);
    nodes_[index].children.push_back(child);
  }
  return index;
}

} // namespace actors::detail
