// The schedules of the reductions.

#include "collectives/step_writer.hpp"

#include <numeric>

namespace actors::detail {

namespace {

class reduction_planner : step_writer {
public:
  using step_writer::step_writer;

  void plan();

private:
  /// Some members, ascending, of which this is one.
  using team = std::vector<int>;

  team everyone() const {
    team all(static_cast<std::size_t>(size_));
    std::iota(all.begin(), all.end(), 0);
    return all;
  }

  std::size_t place_in(const team& members) const {
    return static_cast<std::size_t>(std::ranges::lower_bound(members, rank_) - members.begin());
  }

  /// Calls `work(place)` for the others of `members`, each member starting with another.
  template <class Work>
  void each_other(const team& members, Work work) const {
    std::size_t own = place_in(members);
    for (std::size_t distance = 1; distance < members.size(); ++distance)
      work((own + distance) % members.size());
  }

  /// Calls `work(run)` for runs of the payload that give each of `owners` a window.
  template <class Work>
  void each_run(std::size_t owners, Work work) const {
    std::size_t bytes = made_.part_bytes();
    for (std::size_t at = 0; at < bytes; at += owners * window_)
      work(slice{at, std::min(bytes, at + owners * window_)});
  }

  parts divided(slice run, std::size_t owners, std::size_t members) const;
  void send_parts(const team& members, const parts& owned, const std::byte* from);
  void fold(const team& members, const std::byte* own, std::byte* to, std::size_t bytes);
  void fold_parts(const team& members, const parts& owned, const std::byte* from);
  void share_totals(const team& members, const parts& owned);
  void reduce();
  void all_reduce();
  void all_reduce_by_host();
  void reduce_scatter();
  void scan();

  /// A piece for a running total, and another.
  std::byte* total_ = scratch(2, made_.args.in.size());
  std::byte* spare_ = total_ + std::min(made_.args.in.size(), piece_);
};

/// `run` in equal parts for the first `owners` of `members`.
reduction_planner::parts reduction_planner::divided(slice run, std::size_t owners,
                                                    std::size_t members) const {
  std::size_t element = made_.args.type->size;
  parts owned(members);
  for (std::size_t place = 0; place < owners; ++place) {
    slice elements = element_slice(made_, run.size() / element, {place, owners});
    owned[place] = {run.begin + elements.begin * element, run.begin + elements.end * element};
  }
  return owned;
}

// Every part of an input goes straight to the part's owner, which folds them in rank order. A tree
// or a ring would move as many bytes and could not keep that order.
void reduction_planner::send_parts(const team& members, const parts& owned, const std::byte* from) {
  each_other(members, [&](std::size_t place) {
    send(members[place], from + owned[place].begin, owned[place].size());
  });
}

/// Folds `own` and what the others send into `to`; or, if that is null, sends it to the root. Only
/// the last step writes `to`, so it may be `own`.
void reduction_planner::fold(const team& members, const std::byte* own, std::byte* to,
                             std::size_t bytes) {
  std::size_t place = place_in(members);
  each_piece(bytes, [&](std::size_t at, std::size_t length) {
    std::byte* result = to != nullptr ? to + at : total_;
    auto target = [&](std::size_t next) { return next == members.size() ? result : total_; };
    std::size_t next = place < 2 && members.size() > 1 ? 2 : 1;
    if (next == 2)
      take(place == 0 ? step::pair : step::reversed_pair, members[1 - place], nullptr, target(2),
           length, own + at);
    else
      take(step::start, members[0], own + at, target(1), length);
    for (; next < members.size(); ++next)
      take(step::add, members[next], own + at, target(next + 1), length, total_);
    add({.what = step::finish, .to = result, .bytes = length});
    if (to == nullptr)
      send(root_, result, length);
  });
}

void reduction_planner::fold_parts(const team& members, const parts& owned, const std::byte* from) {
  send_parts(members, owned, from);
  slice own = owned[place_in(members)];
  fold(members, from + own.begin, out_ + own.begin, own.size());
}

void reduction_planner::share_totals(const team& members, const parts& owned) {
  slice own = owned[place_in(members)];
  each_other(members,
             [&](std::size_t place) { send(members[place], out_ + own.begin, own.size()); });
  each_other(members, [&](std::size_t place) {
    take(step::copy, members[place], nullptr, out_ + owned[place].begin, owned[place].size());
  });
}

// A small payload is folded by the root. A large one is folded in parts by all members, which send
// their totals to the root.
void reduction_planner::reduce() {
  team all = everyone();
  bool is_spread = size_ > 2 && made_.part_bytes() >= tuning::spread_reduction_bytes * size_;
  each_run(is_spread ? all.size() : 1, [&](slice run) {
    parts owned = divided(run, is_spread ? all.size() : 1, all.size());
    if (!is_spread)
      std::swap(owned.front(), owned[root_]);
    send_parts(all, owned, in_);
    slice own = owned[rank_];
    fold(all, in_ + own.begin, rank_ == root_ ? out_ + own.begin : nullptr, own.size());
    if (rank_ == root_)
      each_other(all, [&](std::size_t member) {
        take(step::copy, all[member], nullptr, out_ + owned[member].begin, owned[member].size());
      });
  });
}

// Two members swap their inputs, which moves no more than halves would and waits only once. More
// fold a part each and share the totals, so that each sends less than twice the payload.
void reduction_planner::all_reduce() {
  team all = everyone();
  if (size_ == 2) {
    each_run(1, [&](slice run) { fold_parts(all, {run, run}, in_); });
  } else if (layout_.may_regroup(made_.args.op)) {
    all_reduce_by_host();
  } else if (made_.part_bytes() < tuning::spread_reduction_bytes * size_) {
    reduce();
    broadcast(out_);
  } else {
    each_run(all.size(), [&](slice run) {
      parts owned = divided(run, all.size(), all.size());
      fold_parts(all, owned, in_);
      share_totals(all, owned);
    });
  }
}

// The payload is cut into as many stripes as the smallest host has members. Each host folds a
// stripe on one member; the members with the same stripe fold it across the hosts; and each hands
// it to its host. So a host sends less than twice the payload, however many ranks it has.
void reduction_planner::all_reduce_by_host() {
  const team& near = layout_.hosts[layout_.own_host];
  std::size_t stripes = std::ranges::min(layout_.hosts, {}, &team::size).size();
  std::size_t place = place_in(near);
  team far;
  if (place < stripes)
    for (const team& host : layout_.hosts)
      far.push_back(host[place]);
  std::ranges::sort(far);

  each_run(stripes * layout_.hosts.size(), [&](slice run) {
    parts by_stripe = divided(run, stripes, near.size());
    if (near.size() > 1)
      fold_parts(near, by_stripe, in_);
    if (place < stripes) {
      parts by_host = divided(by_stripe[place], far.size(), far.size());
      fold_parts(far, by_host, near.size() > 1 ? out_ : in_);
      share_totals(far, by_host);
    }
    share_totals(near, by_stripe);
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

void plan_reduction(const call& made, const link_layout& member, schedule& plan) {
  reduction_planner{made, member, plan}.plan();
}

} // namespace actors::detail
