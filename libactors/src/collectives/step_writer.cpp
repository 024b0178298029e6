#include "collectives/step_writer.hpp"

#include <bit>
#include <numeric>

namespace actors::detail {

namespace {

bool lie_in_a_row(std::span<const std::span<std::byte>> all) {
  return std::ranges::adjacent_find(all, [](auto before, auto after) {
           return before.data() + before.size() != after.data();
         }) == all.end();
}

} // namespace

step_writer::runs step_writer::output_runs(const parts& all) const {
  runs each(all.size());
  std::ranges::transform(all, each.begin(),
                         [&](slice part) { return run{out_ + part.begin, part.size()}; });
  return each;
}

step_writer::runs step_writer::length_runs(std::size_t first, std::size_t count) const {
  runs all;
  for (std::size_t& length : std::span{plan_.lengths}.subspan(first, count))
    all.push_back(std::as_writable_bytes(std::span{&length, 1}));
  return all;
}

team step_writer::everyone() const {
  team all(static_cast<std::size_t>(size_));
  std::iota(all.begin(), all.end(), 0);
  return all;
}

std::vector<step_writer::packet_cut> step_writer::cut_up(const runs& all, std::size_t small) const {
  std::vector<packet_cut> packets;
  bool is_open = false;
  for (std::size_t index = 0; index < all.size(); ++index) {
    std::size_t bytes = all[index].size();
    if (bytes == 0)
      continue;
    if (is_open && bytes <= small && packets.back().bytes + bytes <= piece_) {
      packets.back().end = index + 1;
      packets.back().bytes += bytes;
      continue;
    }
    each_piece(bytes, [&](std::size_t at, std::size_t length) {
      packets.push_back({index, index + 1, at, length});
    });
    is_open = bytes <= small;
  }
  return packets;
}

std::byte* step_writer::merged_packet() {
  plan_.merged_packet.resize(piece_);
  return plan_.merged_packet.data();
}

const std::byte* step_writer::put_together(const runs& all, const packet_cut& packet) {
  std::span merged{&all[packet.first], packet.end - packet.first};
  if (lie_in_a_row(merged))
    return merged.front().data() + packet.skipped;
  std::byte* to = merged_packet();
  for (run each : merged) {
    take(step::copy, rank_, each.data(), to, each.size());
    to += each.size();
  }
  return merged_packet();
}

void step_writer::take_packet(int source, const runs& all, const packet_cut& packet) {
  std::span merged{&all[packet.first], packet.end - packet.first};
  if (lie_in_a_row(merged)) {
    take(step::copy, source, nullptr, merged.front().data() + packet.skipped, packet.bytes);
    return;
  }
  std::byte* from = merged_packet();
  take(step::copy, source, nullptr, from, packet.bytes);
  for (run each : merged) {
    take(step::copy, rank_, from, each.data(), each.size());
    from += each.size();
  }
}

void step_writer::send_runs(int target, const runs& all) {
  for (const packet_cut& packet : cut_up(all, small_run()))
    send(target, put_together(all, packet), packet.bytes);
}

void step_writer::take_runs(int source, const runs& all) {
  for (const packet_cut& packet : cut_up(all, small_run()))
    take_packet(source, all, packet);
}

// A window at a time, so that the links have little to buffer.
void step_writer::send_and_take(int target, const runs& given, int source, const runs& taken) {
  std::vector<packet_cut> to_send = cut_up(given, small_run());
  std::vector<packet_cut> to_take = cut_up(taken, small_run());
  auto out = to_send.begin();
  auto in = to_take.begin();
  while (out != to_send.end() || in != to_take.end()) {
    for (std::size_t bytes = 0; out != to_send.end() && bytes < window_; bytes += out++->bytes)
      send(target, put_together(given, *out), out->bytes);
    for (std::size_t bytes = 0; in != to_take.end() && bytes < window_; bytes += in++->bytes)
      take_packet(source, taken, *in);
  }
}

// Pieces follow each other along the tree, so a link of a host carries the payload at most twice.
step_writer::tree_node step_writer::host_tree() const {
  std::size_t hosts = layout_.hosts.size();
  std::size_t top = layout_.host_of(root_);
  std::size_t own = (layout_.own_host + hosts - top) % hosts;
  auto host_at = [&](std::size_t node) { return static_cast<int>((top + node) % hosts); };
  tree_node node{host_at(own == 0 ? 0 : (own - 1) / 2), {}};
  for (std::size_t child : {2 * own + 1, 2 * own + 2})
    if (child < hosts)
      node.children.push_back(host_at(child));
  return node;
}

// The root's relays form the tree of hosts, and under each hangs a binomial tree of its host. The
// children with the longest way to go come first.
step_writer::tree_node step_writer::broadcast_tree() const {
  bool is_one_host = layout_.hosts.empty();
  int head = is_one_host ? root_ : layout_.relay(layout_.own_host, root_);
  std::size_t count = is_one_host ? size_ : layout_.near().size();
  std::size_t top = is_one_host ? head : layout_.place_of(head);
  std::size_t own = ((is_one_host ? rank_ : layout_.place_of(rank_)) + count - top) % count;
  auto member_at = [&](std::size_t node) {
    std::size_t place = (top + node) % count;
    return is_one_host ? static_cast<int>(place) : layout_.near()[place];
  };

  tree_node node{member_at(own & (own - 1)), {}};
  if (!is_one_host && rank_ == head) {
    node = host_tree();
    node.parent = layout_.relay(node.parent, root_);
    for (int& child : node.children)
      child = layout_.relay(child, root_);
  }
  std::size_t span = own == 0 ? std::bit_ceil(count) : own & -own;
  for (std::size_t distance = span / 2; distance > 0; distance /= 2)
    if (own + distance < count)
      node.children.push_back(member_at(own + distance));
  return node;
}

void step_writer::broadcast(const std::byte* from) {
  tree_node node = broadcast_tree();
  each_piece(made_.part_bytes(), [&](std::size_t at, std::size_t length) {
    take(step::copy, node.parent, rank_ == root_ ? from + at : nullptr, out_ + at, length);
    for (int child : node.children)
      send(child, out_ + at, length);
  });
}

// Bruck's doubling. A member that has the runs of the d places from its own on gets as many again
// from the member d further on. That takes log(members) rounds, and no run reaches a member twice.
void step_writer::share_by_doubling(const team& members, std::size_t own,
                                    const run_lister& list_runs) {
  std::size_t size = members.size();
  auto runs_from = [&](std::size_t first, std::size_t count) {
    runs all;
    for (std::size_t place = first; place < first + count; ++place)
      list_runs(place % size, all);
    return all;
  };
  for (std::size_t distance = 1; distance < size; distance *= 2) {
    std::size_t count = std::min(distance, size - distance);
    send_and_take(members[(own + size - distance) % size], runs_from(own, count),
                  members[(own + distance) % size], runs_from(own + distance, count));
  }
}

// The members of a host are dealt to a few stripes. The first member of each collects its runs,
// shares them with its like on the other hosts, and then with its host. So a run reaches a host
// once, and small ones cross the network in log(hosts) packets.
void step_writer::share_with_all(const runs& by_member) {
  if (!layout_.has_shared_host()) {
    share_by_doubling(everyone(), rank_,
                      [&](std::size_t member, runs& to) { to.push_back(by_member[member]); });
    return;
  }
  std::size_t bytes = 0;
  for (run each : by_member)
    bytes += each.size();
  std::size_t stripes = stripes_for(bytes / layout_.hosts.size());
  auto list_stripe = [&](const team& host, std::size_t stripe, runs& to) {
    for (std::size_t place = stripe; place < host.size(); place += stripes)
      to.push_back(by_member[host[place]]);
  };

  const team& near = layout_.near();
  std::size_t own = layout_.place_of(rank_);
  if (own >= stripes) {
    send_runs(near[own % stripes], {by_member[rank_]});
  } else {
    for (std::size_t place = own + stripes; place < near.size(); place += stripes)
      take_runs(near[place], {by_member[near[place]]});
    share_by_doubling(layout_.at_place(own), layout_.own_host, [&](std::size_t host, runs& to) {
      list_stripe(layout_.hosts[host], own, to);
    });
  }
  share_by_doubling(near, own, [&](std::size_t place, runs& to) {
    if (place < stripes)
      for (const team& host : layout_.hosts)
        list_stripe(host, place, to);
  });
}

} // namespace actors::detail
