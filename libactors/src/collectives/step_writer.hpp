#pragma once

#include "collectives/schedule.hpp"
#include "transport/slices.hpp"
#include "transport/tuning.hpp"

#include <bit>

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

  /// Scratch memory for `pieces` pieces of a payload of `bytes`. It must be asked for only once.
  std::byte* scratch(std::size_t pieces, std::size_t bytes) {
    plan_.scratch.resize(std::max(plan_.scratch.size(), pieces * std::min(bytes, piece_)));
    return plan_.scratch.data();
  }

  /// This member's parent in the binomial tree under the root; the root is its own.
  int parent() const {
    int place = wrapped(rank_ - root_);
    return wrapped(root_ + (place & (place - 1)));
  }

  /// Its children there, the one with the largest subtree first.
  std::vector<int> children() const {
    int place = wrapped(rank_ - root_);
    int span =
        place == 0 ? static_cast<int>(std::bit_ceil(static_cast<unsigned>(size_))) : place & -place;
    std::vector<int> members;
    for (int distance = span / 2; distance > 0; distance /= 2)
      if (place + distance < size_)
        members.push_back(wrapped(rank_ + distance));
    return members;
  }

  // Down a binomial tree: log(members) hops, with the pieces following each other.
  void broadcast(const std::byte* from) {
    std::vector<int> below = children();
    each_piece(made_.part_bytes(), [&](std::size_t at, std::size_t length) {
      take(step::copy, parent(), rank_ == root_ ? from + at : nullptr, out_ + at, length);
      for (int child : below)
        send(child, out_ + at, length);
    });
  }

  const call& made_;
  const link_layout& layout_;
  const std::byte* in_;
  std::byte* out_;
  int root_;
  int rank_;
  int size_;
  std::size_t piece_;
  std::size_t window_;

private:
  schedule& plan_;
};

/// Adds the steps of a call that `is_reduction`.
void plan_reduction(const call& made, const link_layout& member, schedule& plan);

} // namespace actors::detail
