#pragma once

#include "collectives/step_writer.hpp"

namespace actors::detail {

/// Merges the small parts that `gather`, `scatter`, `all_to_all` and `exchange` move between hosts.
///
/// What the members of a host have for a *far* member, one on another host, goes to the host's
/// relay for it, and from there in one packet. A scatter takes the same way back. So the network
/// carries a packet for each host and far member, and a relay holds about one small part for each
/// member. Large parts, and those that stay on a host, are left to the derived class.
///
/// Unless the count is fixed, a relay first has to learn the lengths. Its host tells it, and for
/// containers they travel the whole way, as parts of their own.
class relay_writer : public step_writer {
public:
  using step_writer::step_writer;

protected:
  /// Whether the call has parts to relay. The lengths of containers double the packets, so that
  /// pays only for more than two members to a host.
  bool uses_relays() const;

  // These two need `uses_relays`.
  void relay_lengths();

  /// Returns, by member, where the relayed parts for this one go. Those of containers are in
  /// scratch memory.
  runs relay_parts();

  /// Whether a part of `bytes` between this member and `peer` is relayed.
  bool is_relayed(int peer, std::size_t bytes) const {
    return uses_relays() && layout_.host_of(peer) != layout_.own_host && bytes <= small_part();
  }

  /// With `extent::any`: the same for this member's containers, once the lengths are known.
  bool is_relayed_to(int target) const {
    return uses_relays() && is_relayed(target, plan_.lengths[target]);
  }

  bool is_relayed_from(int source) const {
    return uses_relays() && is_relayed(source, plan_.lengths[size_ + source]);
  }

private:
  /// One end of a hop: what it sends to, or takes from, each of some members.
  using hop_end = std::vector<std::pair<int, runs>>;

  bool is_scatter() const { return made_.args.what == operation::scatter; }
  bool has_containers() const { return made_.args.shape == extent::any; }

  team far_members() const;
  team served_members() const;
  runs given_parts() const;
  runs taken_parts() const;

  // `own` is by member. `held` is what a relay holds: by served member, and then by place.
  hop_end with_relays(const runs& own) const;
  hop_end with_own_host(const runs& held) const;
  hop_end with_served(const runs& held) const;
  hop_end with_other_hosts(const runs& own) const;

  void cross(const hop_end& sending, const hop_end& taking);
  void relay(const runs& given, runs held, const runs& taken);
};

} // namespace actors::detail
