#pragma once

#include "device/topology.hpp"
#include "transport/shared/board.hpp"

#include <memory>
#include <span>

namespace actors::detail {

/// A communicator's members, arranged as the machine is. A node covers consecutive members. Those
/// of a leaf are in one domain.
class domain_tree {
public:
  struct node {
    int size() const { return end - first; }

    int first = 0;
    int end = 0;
    /// Negative for the root.
    int parent = -1;
    std::vector<int> children = {};
  };

  /// `paths` are the members'. It leaves out the lowest levels until a leaf has two members on
  /// average, and so may have only one leaf.
  explicit domain_tree(std::span<const domain_path> paths);

  std::size_t size() const { return nodes_.size(); }
  const node& operator[](int index) const { return nodes_[index]; }

  /// The leaves' indexes, in the order of their members.
  const std::vector<int>& leaves() const { return leaves_; }

private:
  int add(std::span<const domain_path> paths, node whole, std::size_t level, std::size_t depth);

  std::vector<node> nodes_;
  std::vector<int> leaves_;
};

/// The board of members that are pinned in several domains. Arrivals are counted at each node of
/// the tree, and only a node's last one goes on to its parent.
struct domain_board {
  using slot = counted_board::slot;

  /// What the announcements below a node have in common.
  struct summary {
    std::uint64_t fingerprint = 0;
    std::uint64_t balance = 0;
    bool is_alike = true;
  };

  struct alignas(tuning::cache_line) counter {
    std::atomic<std::uint64_t> arrivals{0};
    summary below;
  };

  /// How many of its slices a member has folded in this call, or `gave_up`.
  struct alignas(tuning::cache_line) progress {
    static constexpr std::size_t gave_up = ~std::size_t{0};

    std::atomic<std::size_t> slices{0};
  };

  explicit domain_board(domain_tree arranged)
      : tree(std::move(arranged)), slots(static_cast<std::size_t>(tree[0].size())),
        folded(slots.size()), counters(tree.size()) {}

  const domain_tree tree;
  std::vector<slot> slots;
  std::vector<progress> folded;
  std::vector<counter> counters;

  /// The latest round that all have arrived at. Storing it publishes the two that follow.
  alignas(tuning::cache_line) std::atomic<std::uint64_t> round{0};
  bool is_agreed = false;
  int last_arrival = 0;
};

} // namespace actors::detail
