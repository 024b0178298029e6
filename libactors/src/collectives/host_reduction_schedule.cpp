// The schedules of the reductions that fold within each host first, so that only a host's total
// crosses the network, however many ranks it has. Each element's total is formed on one member, in
// an order that the placement fixes, so all get the same bits in every run.

#include "collectives/fold_writer.hpp"

namespace actors::detail {

namespace {

/// Whether an all_reduce would be cut into packets that are too small, if each host owned a part.
bool is_too_small_to_spread(const call& made, const link_layout& member) {
  return made.part_bytes() < tuning::spread_reduction_bytes * member.hosts.size();
}

class host_reduction_planner : fold_writer {
public:
  using fold_writer::fold_writer;

  void plan();

private:
  /// The windows of the parts for one host's members, and the packets that they make.
  struct host_parts {
    const team& members;
    runs inputs;
    std::vector<packet_cut> packets;
  };

  void reduce();
  void all_reduce();
  void reduce_scatter();
  void send_to_relays(const host_parts& bound);
  void fold_for_other_host(const host_parts& bound);
  void fold_for_own_host(const host_parts& bound, std::size_t skipped);

  const team& near_ = layout_.near();
  std::size_t place_ = layout_.place_of(rank_);
  std::byte* total_ = scratch(std::min(made_.args.in.size(), piece_));
};

// The payload is cut into stripes, and each host folds a stripe on one member. The totals of a
// stripe go up the tree of hosts, and from its top to the root.
void host_reduction_planner::reduce() {
  std::size_t stripes = stripes_for(made_.part_bytes());
  auto first_place = [&](std::size_t host) { return layout_.place_of(layout_.relay(host, root_)); };
  std::size_t first = first_place(layout_.own_host);
  std::size_t stripe = (place_ + near_.size() - first) % near_.size();
  auto owner_on = [&](int host) {
    const team& there = layout_.hosts[host];
    return there[(first_place(host) + stripe) % there.size()];
  };
  tree_node node = host_tree();
  bool is_top = layout_.host_of(root_) == layout_.own_host;

  each_segment(stripes, [&](slice segment) {
    parts owned = divided(segment, stripes, near_.size());
    std::ranges::rotate(owned, owned.end() - static_cast<std::ptrdiff_t>(first));
    send_parts(near_, owned, in_);
    each_piece(owned[place_].size(), [&](std::size_t skipped, std::size_t length) {
      std::size_t at = owned[place_].begin + skipped;
      std::byte* result = rank_ == root_ ? out_ + at : total_;
      fold_piece(near_, in_ + at, total_, {result, length});
      for (int child : node.children)
        take(step::add_total, owner_on(child), nullptr, result, length);
      if (is_top)
        add({.what = step::finish, .to = result, .bytes = length});
      if (rank_ != root_)
        send(is_top ? root_ : owner_on(node.parent), result, length);
    });
    if (rank_ == root_)
      take_totals(near_, owned);
  });
}

// Each host folds a stripe on one member; the members with the same stripe fold a part of it each
// and share the totals; and each hands the stripe to its host. So a host sends less than twice the
// payload.
void host_reduction_planner::all_reduce() {
  if (is_too_small_to_spread(made_, layout_)) {
    reduce();
    broadcast(out_);
    return;
  }
  std::size_t stripes = stripes_for(made_.part_bytes() / layout_.hosts.size());
  team far = place_ < stripes ? layout_.at_place(place_) : team{};
  std::ranges::sort(far);

  each_segment(stripes * layout_.hosts.size(), [&](slice segment) {
    parts by_stripe = divided(segment, stripes, near_.size());
    send_parts(near_, by_stripe, in_);
    if (place_ < stripes) {
      slice stripe = by_stripe[place_];
      each_piece(stripe.size(), [&](std::size_t at, std::size_t length) {
        fold_piece(near_, in_ + stripe.begin + at, total_, {out_ + stripe.begin + at, length});
      });
      parts by_host = divided(stripe, far.size(), far.size());
      send_parts(far, by_host, out_);
      slice own = by_host[place_in(far)];
      each_piece(own.size(), [&](std::size_t at, std::size_t length) {
        std::byte* result = out_ + own.begin + at;
        each_other(far, [&](std::size_t place) {
          take(step::add_total, far[place], nullptr, result, length);
        });
        add({.what = step::finish, .to = result, .bytes = length});
      });
      share_totals(far, by_host);
    }
    share_totals(near_, by_stripe);
  });
}

// A part is folded on each host by the relay for its member, which then adds up the hosts' totals.
// Small parts for one host share a packet, which the first of their members *heads*: it adds up for
// them all, and hands them out.
void host_reduction_planner::reduce_scatter() {
  parts whole = parts_of(made_.args.in_counts);
  each_window(whole, [&](std::size_t skipped) {
    auto bound_for = [&](std::size_t host) {
      host_parts bound{layout_.hosts[host], {}, {}};
      for (int member : bound.members)
        bound.inputs.push_back(input_run(window_of(whole[member], skipped)));
      bound.packets = cut_up(bound.inputs, small_part());
      return bound;
    };
    each_other(layout_.own_host, layout_.hosts.size(),
               [&](std::size_t host) { fold_for_other_host(bound_for(host)); });
    fold_for_own_host(bound_for(layout_.own_host), skipped);
  });
}

void host_reduction_planner::send_to_relays(const host_parts& bound) {
  for (const packet_cut& packet : bound.packets)
    if (int relay = layout_.relay(layout_.own_host, bound.members[packet.first]); relay != rank_)
      send(relay, put_together(bound.inputs, packet), packet.bytes);
}

void host_reduction_planner::fold_for_other_host(const host_parts& bound) {
  send_to_relays(bound);
  for (const packet_cut& packet : bound.packets) {
    if (int head = bound.members[packet.first]; layout_.relay(layout_.own_host, head) == rank_) {
      fold_piece(near_, put_together(bound.inputs, packet), total_, {total_, packet.bytes});
      send(head, total_, packet.bytes);
    }
  }
}

void host_reduction_planner::fold_for_own_host(const host_parts& bound, std::size_t skipped) {
  send_to_relays(bound);
  for (const packet_cut& packet : bound.packets) {
    if (place_ < packet.first || place_ >= packet.end || bound.inputs[place_].empty())
      continue;
    std::byte* own = out_ + skipped + packet.skipped;
    if (place_ != packet.first) {
      take(step::copy, near_[packet.first], nullptr, own, bound.inputs[place_].size());
      continue;
    }
    bool is_shared = packet.end - packet.first > 1;
    std::byte* result = is_shared ? total_ : own;
    fold_piece(near_, put_together(bound.inputs, packet), total_, {result, packet.bytes});
    each_other(layout_.own_host, layout_.hosts.size(), [&](std::size_t host) {
      take(step::add_total, layout_.relay(host, rank_), nullptr, result, packet.bytes);
    });
    add({.what = step::finish, .to = result, .bytes = packet.bytes});
    for (std::size_t place = packet.first; is_shared && place < packet.end; ++place) {
      std::size_t bytes = bound.inputs[place].size();
      if (place == place_)
        take(step::copy, rank_, result, own, bytes);
      else
        send(near_[place], result, bytes);
      result += bytes;
    }
  }
}

void host_reduction_planner::plan() {
  if (made_.args.what == operation::reduce)
    reduce();
  else if (made_.args.what == operation::all_reduce)
    all_reduce();
  else
    reduce_scatter();
}

} // namespace

// A scan has nothing to gain: its chain crosses the network once between neighbours on two hosts.
// With one member to a host, only the tree is of use.
bool folds_by_host(const call& made, const link_layout& member) {
  operation what = made.args.what;
  if (!member.may_regroup(made.args.op) || is_scan(what) || member.size == 2)
    return false;
  return member.has_shared_host() || what == operation::reduce ||
         (what == operation::all_reduce && is_too_small_to_spread(made, member));
}

void plan_reduction_by_host(const call& made, const link_layout& member, schedule& plan) {
  host_reduction_planner{made, member, plan}.plan();
}

} // namespace actors::detail
