#pragma once

#include "protocol/call.hpp"
#include "protocol/placement.hpp"

#include <map>

namespace actors::detail {

/// What the algorithms over links need to know of one member of a communicator.
struct link_layout {
  link_layout(const std::vector<int>& ranks, int member, const placement& where, std::size_t pieces,
              bool is_ordered)
      : rank(member), size(static_cast<int>(ranks.size())), piece_bytes(pieces),
        keeps_rank_order(is_ordered) {
    if (!where.spans_hosts())
      return;
    std::map<int, std::size_t> by_host;
    for (int each = 0; each < size; ++each) {
      auto [entry, is_new] = by_host.try_emplace(where.host_of(ranks[each]), hosts.size());
      if (is_new)
        hosts.emplace_back();
      hosts[entry->second].push_back(each);
      own_host = each == rank ? entry->second : own_host;
    }
    if (hosts.size() == 1)
      hosts.clear();
  }

  /// Whether a reduction may fold partial totals, which gives up the rank order. A user's operator
  /// need not commute, and `avg` may scale each input as it takes it.
  bool may_regroup(const erased_op& op) const {
    return !hosts.empty() && !keeps_rank_order && op.user == nullptr &&
           op.builtin != reduce_op::avg;
  }

  int rank;
  int size;
  std::size_t piece_bytes;
  bool keeps_rank_order;
  /// The members of each host, ascending; empty if all are on one.
  std::vector<std::vector<int>> hosts;
  std::size_t own_host = 0;
};

} // namespace actors::detail
