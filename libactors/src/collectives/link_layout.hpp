#pragma once

#include "protocol/call.hpp"
#include "protocol/placement.hpp"

#include <map>

namespace actors::detail {

/// Some members of a communicator, ascending. A member's *place* is its index here.
using team = std::vector<int>;

/// What the algorithms over links need to know of one member of a communicator.
class link_layout {
public:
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
    }
    if (hosts.size() == 1) {
      hosts.clear();
      return;
    }
    locations_.resize(ranks.size());
    for (std::uint32_t host = 0, number = 0; host < hosts.size(); ++host)
      for (int each : hosts[host])
        locations_[each] = {host, number++};
    own_host = host_of(rank);
  }

  /// Whether a reduction may fold partial totals, which gives up the rank order. A user's operator
  /// need not commute.
  bool may_regroup(const erased_op& op) const {
    return !hosts.empty() && !keeps_rank_order && op.user == nullptr;
  }

  /// Whether there are several hosts, and one of them has several members.
  bool has_shared_host() const { return !hosts.empty() && std::ssize(hosts) < size; }

  // The rest needs several hosts.

  const team& near() const { return hosts[own_host]; }
  std::size_t host_of(int member) const { return locations_[member].host; }
  std::size_t smallest_host() const { return std::ranges::min(hosts, {}, &team::size).size(); }

  /// The place of `member` on its host.
  std::size_t place_of(int member) const {
    return locations_[member].number - locations_[hosts[host_of(member)].front()].number;
  }

  /// The member at `place` of each host, in the order of the hosts.
  std::vector<int> at_place(std::size_t place) const {
    std::vector<int> members;
    members.reserve(hosts.size());
    for (const team& host : hosts)
      members.push_back(host[place]);
    return members;
  }

  /// The member of `host` that handles its traffic with `member`; on its own host, that one itself.
  /// A host's members take turns. If the hosts are equally large, both ends have the same place, so
  /// that few processes have to connect.
  int relay(std::size_t host, int member) const {
    const team& there = hosts[host];
    return host == host_of(member) ? member : there[locations_[member].number % there.size()];
  }

  int rank;
  int size;
  std::size_t piece_bytes;
  bool keeps_rank_order;
  /// The members of each host; empty if all are on one.
  std::vector<team> hosts;
  std::size_t own_host = 0;

private:
  struct location {
    std::uint32_t host;
    /// It counts the members host by host.
    std::uint32_t number;
  };

  std::vector<location> locations_;
};

/// The operator that joins two partial totals of `op`. `avg` has scaled its inputs by then, or
/// divides at the very end.
inline erased_op op_for_totals(const erased_op& op) {
  return op.builtin == reduce_op::avg ? erased_op{reduce_op::sum} : op;
}

} // namespace actors::detail
