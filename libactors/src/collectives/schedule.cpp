// The schedules of the collectives that only move data.

#include "collectives/schedule.hpp"

#include "collectives/fold_writer.hpp"
#include "collectives/relay_writer.hpp"

namespace actors::detail {

namespace {

class planner : relay_writer {
public:
  using relay_writer::relay_writer;

  /// Plans the call, or the search for its lengths if that has to come first.
  void plan();
  void plan_payloads();

private:
  bool shares_parcels() const {
    return made_.args.what == operation::all_gather && made_.args.shape == extent::any &&
           layout_.has_shared_host();
  }

  parts direct_parts(counts sizes) const;
  void gather();
  void scatter();
  void all_gather(const runs& whole);
  void all_to_all();
  void plan_buffers();
  void broadcast_parcel();
  void all_gather_parcels();
  void move_parcels();
};

/// `parts_of`, with those that are relayed left empty.
planner::parts planner::direct_parts(counts sizes) const {
  parts all = parts_of(sizes);
  for (int member = 0; member < size_; ++member)
    if (is_relayed(member, all[member].size()))
      all[member].end = all[member].begin;
  return all;
}

// Straight to the root, whose own link is the limit whatever the route.
void planner::gather() {
  if (rank_ != root_) {
    if (!is_relayed(root_, made_.args.in.size()))
      send(root_, in_, made_.args.in.size());
    return;
  }
  parts whole = direct_parts(made_.args.out_counts);
  each_window(whole, [&](std::size_t skipped) {
    for (int member = 0; member < size_; ++member)
      if (slice part = window_of(whole[member], skipped); part.size() != 0)
        take(step::copy, member, member == rank_ ? in_ + skipped : nullptr, out_ + part.begin,
             part.size());
  });
}

void planner::scatter() {
  if (rank_ != root_) {
    if (!is_relayed(root_, made_.args.out.size()))
      take(step::copy, root_, nullptr, out_, made_.args.out.size());
    return;
  }
  parts whole = direct_parts(made_.args.in_counts);
  each_window(whole, [&](std::size_t skipped) {
    for (int distance = 1; distance <= size_; ++distance) {
      int member = wrapped(rank_ + distance);
      slice part = window_of(whole[member], skipped);
      if (member != rank_)
        send(member, in_ + part.begin, part.size());
      else if (part.size() != 0)
        take(step::copy, rank_, in_ + part.begin, out_ + skipped, part.size());
    }
  });
}

/// `whole` is where each member's part goes.
void planner::all_gather(const runs& whole) {
  std::size_t longest = std::ranges::max(whole, {}, &run::size).size();
  runs window(whole.size());
  for (std::size_t skipped = 0; skipped < longest; skipped += window_) {
    std::ranges::transform(whole, window.begin(), [&](run part) {
      slice bytes = window_of({0, part.size()}, skipped);
      return part.subspan(bytes.begin, bytes.size());
    });
    if (run own = window[rank_]; !own.empty())
      take(step::copy, rank_, in_ + skipped, own.data(), own.size());
    share_with_all(window);
  }
}

// Pair by pair, each member starting with another peer so that none is swamped.
void planner::all_to_all() {
  parts given = direct_parts(made_.args.in_counts);
  parts taken = direct_parts(made_.args.out_counts);
  parts both = given;
  both.insert(both.end(), taken.begin(), taken.end());
  each_window(both, [&](std::size_t skipped) {
    for (int distance = 1; distance < size_; ++distance) {
      int target = wrapped(rank_ + distance);
      slice part = window_of(given[target], skipped);
      send(target, in_ + part.begin, part.size());
    }
    for (int distance = 0; distance < size_; ++distance) {
      int source = wrapped(rank_ - distance);
      slice part = window_of(taken[source], skipped);
      take(step::copy, source, in_ + window_of(given[rank_], skipped).begin, out_ + part.begin,
           part.size());
    }
  });
}

void planner::plan_buffers() {
  if (uses_relays())
    relay_parts();
  if (made_.args.what == operation::broadcast) {
    broadcast(in_);
  } else if (made_.args.what == operation::gather) {
    gather();
  } else if (made_.args.what == operation::scatter) {
    scatter();
  } else if (made_.args.what == operation::all_to_all) {
    all_to_all();
  } else {
    all_gather(output_runs(parts_of(made_.args.out_counts)));
  }
}

void planner::broadcast_parcel() {
  tree_node node = broadcast_tree();
  if (rank_ != root_)
    add({.what = step::fill_parcel, .source = node.parent});
  for (int child : node.children)
    add({.what = step::forward_parcel, .target = child});
}

void planner::all_gather_parcels() {
  runs whole;
  for (int member = 0; member < size_; ++member)
    whole.push_back(made_.args.parcels.resize(member, plan_.lengths[member]));
  all_gather(whole);
}

// A parcel is one packet, whose length tells the receiver how much to expect. All are sent before
// any is filled, since an exchange uses the same containers for both.
void planner::move_parcels() {
  operation what = made_.args.what;
  std::size_t bytes = made_.args.in.size();
  bool is_root = rank_ == root_;
  runs relayed = uses_relays() ? relay_parts() : runs{};
  auto fill = [&](int parcel, int source) {
    step next{.what = step::fill_parcel, .source = source, .parcel = std::size_t(parcel)};
    if (source == rank_ || is_relayed_from(source)) {
      run arrived = source == rank_ ? input_run({0, bytes}) : relayed[source];
      next.source = step::here;
      next.from = arrived.data();
      next.bytes = arrived.size();
    }
    add(next);
  };

  for (int target = wrapped(rank_ + 1); target != rank_; target = wrapped(target + 1)) {
    if (is_relayed_to(target))
      continue;
    if (what == operation::exchange || (what == operation::scatter && is_root))
      add({.what = step::send_parcel, .target = target, .parcel = std::size_t(target)});
    else if (what == operation::all_gather || (what == operation::gather && target == root_))
      add({.what = step::send, .target = target, .from = in_, .bytes = bytes});
  }
  if (what == operation::scatter && !is_root)
    fill(0, root_);
  bool collects = what == operation::all_gather || (what == operation::gather && is_root);
  if (collects)
    fill(rank_, rank_);
  if (collects || what == operation::exchange)
    for (int source = wrapped(rank_ - 1); source != rank_; source = wrapped(source - 1))
      fill(source, source);
}

void planner::plan_payloads() {
  if (made_.args.shape != extent::any)
    plan_buffers();
  else if (made_.args.what == operation::broadcast)
    broadcast_parcel();
  else if (shares_parcels())
    all_gather_parcels();
  else
    move_parcels();
}

void planner::plan() {
  if (shares_parcels()) {
    plan_.finds_lengths = true;
    plan_.lengths.assign(static_cast<std::size_t>(size_), made_.args.in.size());
    share_with_all(length_runs(0, plan_.lengths.size()));
  } else if (made_.args.shape != extent::fixed && uses_relays()) {
    relay_lengths();
  } else {
    plan_payloads();
  }
}

} // namespace

void plan_collective(const call& made, const link_layout& member, schedule& plan) {
  plan.steps.clear();
  plan.finds_lengths = false;
  if (is_bare(made.args.what))
    return;
  if (!is_reduction(made.args.what))
    planner{made, member, plan}.plan();
  else if (folds_by_host(made, member))
    plan_reduction_by_host(made, member, plan);
  else
    plan_reduction_in_rank_order(made, member, plan);
}

void plan_with_lengths(const call& made, const link_layout& member, schedule& plan) {
  plan.steps.clear();
  plan.finds_lengths = false;
  planner{made, member, plan}.plan_payloads();
}

} // namespace actors::detail
