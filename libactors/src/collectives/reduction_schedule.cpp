// The schedules of the reductions that fold in rank order.
//
// Every part of an input goes straight to the part's owner, which folds them. A tree or a ring
// would move as many bytes and could not keep that order.

#include "collectives/fold_writer.hpp"

namespace actors::detail {

namespace {

class reduction_planner : fold_writer {
public:
  using fold_writer::fold_writer;

  void plan();

private:
  void fold(const team& members, const std::byte* own, std::byte* to, std::size_t bytes);
  void reduce();
  void all_reduce();
  void reduce_scatter();
  void scan();

  /// A piece for a running total, and another.
  std::size_t longest_piece_ = std::min(made_.args.in.size(), piece_);
  std::byte* total_ = scratch(2 * longest_piece_);
  std::byte* spare_ = total_ + longest_piece_;
};

/// Folds `own` and what the others send into `to`; or, if that is null, sends it to the root.
void reduction_planner::fold(const team& members, const std::byte* own, std::byte* to,
                             std::size_t bytes) {
  each_piece(bytes, [&](std::size_t at, std::size_t length) {
    std::byte* result = to != nullptr ? to + at : total_;
    fold_piece(members, own + at, total_, {result, length});
    add({.what = step::finish, .to = result, .bytes = length});
    if (to == nullptr)
      send(root_, result, length);
  });
}

// A small payload is folded by the root. A large one is folded in parts by all members, which send
// their totals to the root.
void reduction_planner::reduce() {
  team all = everyone();
  bool is_spread = size_ > 2 && made_.part_bytes() >= tuning::spread_reduction_bytes * size_;
  each_segment(is_spread ? all.size() : 1, [&](slice segment) {
    parts owned = divided(segment, is_spread ? all.size() : 1, all.size());
    if (!is_spread)
      std::swap(owned.front(), owned[root_]);
    send_parts(all, owned, in_);
    slice own = owned[rank_];
    fold(all, in_ + own.begin, rank_ == root_ ? out_ + own.begin : nullptr, own.size());
    if (rank_ == root_)
      take_totals(all, owned);
  });
}

// Two members swap their inputs, which moves no more than halves would and waits only once. More
// fold a part each and share the totals, so that each sends less than twice the payload.
void reduction_planner::all_reduce() {
  if (size_ != 2 && made_.part_bytes() < tuning::spread_reduction_bytes * size_) {
    reduce();
    broadcast(out_);
    return;
  }
  team all = everyone();
  bool is_swapped = size_ == 2;
  each_segment(is_swapped ? 1 : all.size(), [&](slice segment) {
    parts owned = is_swapped ? parts{segment, segment} : divided(segment, all.size(), all.size());
    send_parts(all, owned, in_);
    fold(all, in_ + owned[rank_].begin, out_ + owned[rank_].begin, owned[rank_].size());
    if (layout_.has_shared_host())
      share_with_all(output_runs(owned));
    else if (!is_swapped)
      share_totals(all, owned);
  });
}

void reduction_planner::reduce_scatter() {
  team all = everyone();
  parts whole = parts_of(made_.args.in_counts);
  each_window(whole, [&](std::size_t skipped) {
    parts owned = whole;
    for (slice& each : owned)
      each = window_of(each, skipped);
    send_parts(all, owned, in_);
    if (slice own = owned[rank_]; own.size() != 0)
      fold(all, in_ + own.begin, out_ + skipped, own.size());
  });
}

// Along the chain of ranks, which is the only way to fold every prefix in rank order.
void reduction_planner::scan() {
  bool is_exclusive = made_.args.what == operation::exclusive_scan;
  each_piece(made_.part_bytes(), [&](std::size_t at, std::size_t length) {
    if (rank_ > 0)
      take(step::copy, rank_ - 1, nullptr, spare_, length);
    take(rank_ > 0 ? step::add : step::start, rank_, in_ + at, total_, length, spare_);
    if (rank_ + 1 < size_)
      send(rank_ + 1, total_, length);
    if (rank_ == 0 && is_exclusive)
      add({.what = step::identity, .to = out_ + at, .bytes = length});
    else
      take(step::copy, rank_, is_exclusive ? spare_ : total_, out_ + at, length);
  });
}

void reduction_planner::plan() {
  if (made_.args.what == operation::reduce)
    reduce();
  else if (made_.args.what == operation::all_reduce)
    all_reduce();
  else if (made_.args.what == operation::reduce_scatter)
    reduce_scatter();
  else
    scan();
}

} // namespace

void plan_reduction_in_rank_order(const call& made, const link_layout& member, schedule& plan) {
  reduction_planner{made, member, plan}.plan();
}

} // namespace actors::detail
