#pragma once

#include "collectives/schedule.hpp"
#include "transport/slices.hpp"
#include "transport/tuning.hpp"

#include <functional>

namespace actors::detail {

/// What the planners of all collectives build on: one member's view of a call, and the means to add
/// steps for payloads of any size.
class step_writer {
public:
  using step = schedule_step;

  step_writer(const call& made, const link_layout& member, schedule& plan)
      : made_(made), layout_(member), in_(made.args.in.data()), out_(made.args.out.data()),
        root_(made.args.peer), rank_(member.rank), size_(member.size),
        piece_(std::max<std::size_t>(1, member.piece_bytes / made.args.type->size) *
               made.args.type->size),
        window_(piece_ *
                (member.hosts.empty()
                     ? tuning::window_on_a_host
                     : std::max<std::size_t>(1, tuning::window_bytes_across_hosts / piece_))),
        plan_(plan) {}

protected:
  /// Where each member's part lies in a buffer, in bytes.
  using parts = std::vector<slice>;

  /// Stretches of memory that go to one member, or come from one.
  using run = std::span<std::byte>;
  using runs = std::vector<run>;

  /// One packet's share of some runs: several whole ones, or a piece of the one at `first`.
  struct packet_cut {
    std::size_t first;
    std::size_t end;
    std::size_t skipped;
    std::size_t bytes;
  };

  /// A member's neighbours in a tree. The root is its own parent.
  struct tree_node {
    int parent;
    std::vector<int> children;
  };

  /// Some of the input as a run, which is only to be sent.
  run input_run(slice part) const {
    return {const_cast<std::byte*>(in_) + part.begin, part.size()};
  }

  runs output_runs(const parts& all) const;

  /// `count` of the schedule's `lengths`, from `first` on, each as a run.
  runs length_runs(std::size_t first, std::size_t count) const;

  team everyone() const;

  /// This member's place in a team that has it.
  std::size_t place_in(const team& members) const {
    return static_cast<std::size_t>(std::ranges::lower_bound(members, rank_) - members.begin());
  }

  /// Calls `work(index)` for each index below `count` but `own`, starting with the next.
  template <class Work>
  static void each_other(std::size_t own, std::size_t count, Work work) {
    for (std::size_t distance = 1; distance < count; ++distance)
      work((own + distance) % count);
  }

  /// Calls `work(place)` for the others of `members`, each member starting with another.
  template <class Work>
  void each_other(const team& members, Work work) const {
    each_other(place_in(members), members.size(), work);
  }

  parts parts_of(counts sizes) const {
    parts all;
    for (std::size_t at = 0; std::ssize(all) < size_; at = all.back().end)
      all.push_back({at, at + part_bytes(made_, sizes, static_cast<int>(all.size()))});
    return all;
  }

  /// Calls `work(skipped)` for each window of the longest of `all`.
  template <class Work>
  void each_window(const parts& all, Work work) const {
    std::size_t longest = std::ranges::max(all, {}, &slice::size).size();
    for (std::size_t skipped = 0; skipped < longest; skipped += window_)
      work(skipped);
  }

  /// The window of `whole` that starts `skipped` bytes in. It is empty beyond the end.
  slice window_of(slice whole, std::size_t skipped) const {
    return {std::min(whole.end, whole.begin + skipped),
            std::min(whole.end, whole.begin + skipped + window_)};
  }

  int wrapped(int member) const { return (member % size_ + size_) % size_; }
  void add(step next) { plan_.steps.push_back(next); }

  /// Payloads go in pieces, which bounds a step and lets chains and trees overlap their hops.
  template <class Work>
  void each_piece(std::size_t bytes, Work work) const {
    for (std::size_t at = 0; at < bytes; at += piece_)
      work(at, std::min(piece_, bytes - at));
  }

  void send(int target, const std::byte* from, std::size_t bytes) {
    each_piece(bytes, [&](std::size_t at, std::size_t length) {
      add({.what = step::send, .target = target, .from = from + at, .bytes = length});
    });
  }

  /// Takes `bytes` from the member `source`; if that is this member, from `own`. A fold builds on
  /// `so_far`, or else on what is at `to`.
  void take(step::action what, int source, const std::byte* own, std::byte* to, std::size_t bytes,
            const std::byte* so_far = nullptr) {
    each_piece(bytes, [&](std::size_t at, std::size_t length) {
      add({.what = what,
           .source = source == rank_ ? step::here : source,
           .from = source == rank_ ? own + at : nullptr,
           .to = to + at,
           .so_far = (so_far != nullptr ? so_far : to) + at,
           .bytes = length});
    });
  }

  /// The packets for `all`. Runs of up to `small` bytes share them. Only lengths count, so both
  /// ends cut alike wherever their runs lie.
  std::vector<packet_cut> cut_up(const runs& all, std::size_t small) const;

  /// The most bytes of a run that may share a packet.
  std::size_t small_run() const { return piece_ / 4; }

  /// The most bytes of a part that is worth a detour within a host, to share a packet between
  /// hosts.
  std::size_t small_part() const { return std::min(small_run(), tuning::merged_part_bytes); }

  /// Where a packet's bytes lie in a row. If they have to be copied, that holds until the next
  /// call.
  const std::byte* put_together(const runs& all, const packet_cut& packet);

  void send_runs(int target, const runs& all);
  void take_runs(int source, const runs& all);

  /// Scratch memory. It must be asked for only once.
  std::byte* scratch(std::size_t bytes) {
    plan_.scratch.resize(std::max(plan_.scratch.size(), bytes));
    return plan_.scratch.data();
  }

  /// This host's node in a binary tree of all hosts under the root's.
  tree_node host_tree() const;

  /// This member's node in a tree under the root that enters each host once.
  tree_node broadcast_tree() const;

  void broadcast(const std::byte* from);

  /// Into how many shares a host divides `bytes` of work, each for another of its members.
  std::size_t stripes_for(std::size_t bytes) const {
    return std::clamp<std::size_t>(bytes / tuning::spread_reduction_bytes, 1,
                                   layout_.smallest_host());
  }

  /// Fills each member's run in `by_member` from that member.
  void share_with_all(const runs& by_member);

  const call& made_;
  const link_layout& layout_;
  const std::byte* in_;
  std::byte* out_;
  int root_;
  int rank_;
  int size_;
  std::size_t piece_;
  std::size_t window_;
  schedule& plan_;

private:
  using run_lister = std::function<void(std::size_t place, runs& to)>;

  std::byte* merged_packet();
  void take_packet(int source, const runs& all, const packet_cut& packet);
  void send_and_take(int target, const runs& given, int source, const runs& taken);
  void share_by_doubling(const team& members, std::size_t own, const run_lister& list_runs);
};

} // namespace actors::detail
