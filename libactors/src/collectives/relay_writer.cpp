// `schedule::lengths` has those of the parts that this member gives to each member, then of those
// that it takes from each, and then of those that it holds as a relay.

#include "collectives/relay_writer.hpp"

#include <numeric>

namespace actors::detail {

bool relay_writer::uses_relays() const {
  operation what = made_.args.what;
  bool moves_parts = what == operation::gather || what == operation::scatter ||
                     what == operation::all_to_all || what == operation::exchange;
  if (!moves_parts || !layout_.has_shared_host())
    return false;
  if (has_containers())
    return size_ > 2 * std::ssize(layout_.hosts);
  return made_.args.shape == extent::per_rank || made_.part_bytes() <= small_part();
}

/// The far members that this host has parts for, or in a scatter gets them from.
team relay_writer::far_members() const {
  team far = is_rooted(made_.args.what) ? team{root_} : everyone();
  std::erase_if(far, [&](int member) { return layout_.host_of(member) == layout_.own_host; });
  return far;
}

/// Those of them that this member is the relay for.
team relay_writer::served_members() const {
  team served = far_members();
  std::erase_if(served, [&](int far) { return layout_.relay(layout_.own_host, far) != rank_; });
  return served;
}

relay_writer::runs relay_writer::given_parts() const {
  runs given(static_cast<std::size_t>(size_));
  if (made_.args.what == operation::gather) {
    given[root_] = input_run({0, made_.args.in.size()});
  } else if (!is_scatter() || rank_ == root_) {
    parts all = parts_of(made_.args.in_counts);
    for (int target = 0; target < size_; ++target)
      given[target] = has_containers() ? made_.args.parcels.bytes(target) : input_run(all[target]);
  }
  return given;
}

/// Of a call on buffers.
relay_writer::runs relay_writer::taken_parts() const {
  runs taken(static_cast<std::size_t>(size_));
  if (is_scatter())
    taken[root_] = made_.args.out;
  else if (made_.args.what != operation::gather || rank_ == root_)
    taken = output_runs(parts_of(made_.args.out_counts));
  return taken;
}

relay_writer::hop_end relay_writer::with_relays(const runs& own) const {
  std::vector<runs> by_place(layout_.near().size());
  for (int far : far_members())
    by_place[layout_.place_of(layout_.relay(layout_.own_host, far))].push_back(own[far]);
  hop_end end;
  each_other(layout_.near(), [&](std::size_t place) {
    end.emplace_back(layout_.near()[place], std::move(by_place[place]));
  });
  return end;
}

relay_writer::hop_end relay_writer::with_own_host(const runs& held) const {
  const team& near = layout_.near();
  hop_end end;
  each_other(near, [&](std::size_t place) {
    runs& of_member = end.emplace_back(near[place], runs{}).second;
    for (std::size_t at = place; at < held.size(); at += near.size())
      of_member.push_back(held[at]);
  });
  return end;
}

relay_writer::hop_end relay_writer::with_served(const runs& held) const {
  hop_end end;
  auto next_held = held.begin();
  for (int far : served_members()) {
    end.emplace_back(far, runs{next_held, next_held + std::ssize(layout_.near())});
    next_held += std::ssize(layout_.near());
  }
  // Each host starts with another, so that none is swamped.
  std::ranges::rotate(end, std::ranges::upper_bound(end, rank_, {}, &hop_end::value_type::first));
  return end;
}

relay_writer::hop_end relay_writer::with_other_hosts(const runs& own) const {
  hop_end end;
  if (is_rooted(made_.args.what) && rank_ != root_)
    return end;
  each_other(layout_.own_host, layout_.hosts.size(), [&](std::size_t host) {
    runs& of_host = end.emplace_back(layout_.relay(host, rank_), runs{}).second;
    for (int member : layout_.hosts[host])
      of_host.push_back(own[member]);
  });
  return end;
}

void relay_writer::cross(const hop_end& sending, const hop_end& taking) {
  for (const auto& [target, given] : sending)
    send_runs(target, given);
  for (const auto& [source, taken] : taking)
    take_runs(source, taken);
}

void relay_writer::relay(const runs& given, runs held, const runs& taken) {
  // A relay's own parts need no other place than the one that they have.
  std::size_t at = layout_.place_of(rank_);
  for (int far : served_members()) {
    held[at] = is_scatter() ? taken[far] : given[far];
    at += layout_.near().size();
  }
  if (is_scatter()) {
    cross(with_other_hosts(given), with_served(held));
    cross(with_own_host(held), with_relays(taken));
  } else {
    cross(with_relays(given), with_own_host(held));
    cross(with_served(held), with_other_hosts(taken));
  }
}

void relay_writer::relay_lengths() {
  auto members = static_cast<std::size_t>(size_);
  std::size_t held = served_members().size() * layout_.near().size();
  plan_.finds_lengths = true;
  plan_.lengths.assign(2 * members + held, 0);
  runs given = given_parts();
  std::ranges::transform(given, plan_.lengths.begin(), &run::size);
  if (has_containers()) {
    relay(length_runs(0, members), length_runs(2 * members, held), length_runs(members, members));
    return;
  }
  if (is_scatter())
    plan_.lengths[root_] = made_.args.out.size();
  cross(with_relays(length_runs(0, members)), with_own_host(length_runs(2 * members, held)));
}

relay_writer::runs relay_writer::relay_parts() {
  auto members = static_cast<std::size_t>(size_);
  auto relayed_only = [&](runs all) {
    for (int peer = 0; peer < size_; ++peer)
      all[peer] = is_relayed(peer, all[peer].size()) ? all[peer] : run{};
    return all;
  };

  // Scratch memory has what is taken for containers, and then what is held.
  std::vector<std::size_t> lengths(members);
  if (made_.args.shape == extent::fixed)
    lengths.resize(members + served_members().size() * layout_.near().size(), made_.part_bytes());
  else
    lengths.assign(plan_.lengths.begin() + size_, plan_.lengths.end());
  std::ranges::replace_if(lengths, [&](std::size_t bytes) { return bytes > small_part(); }, 0);
  std::byte* next = scratch(std::reduce(lengths.begin(), lengths.end()));
  runs kept;
  for (std::size_t bytes : lengths)
    kept.emplace_back(std::exchange(next, next + bytes), bytes);

  auto first_held = kept.begin() + size_;
  runs taken = has_containers() ? runs{kept.begin(), first_held} : relayed_only(taken_parts());
  relay(relayed_only(given_parts()), {first_held, kept.end()}, taken);
  return taken;
}

} // namespace actors::detail
