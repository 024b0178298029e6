// The schedules of the collectives that only move data.

#include "collectives/schedule.hpp"

#include "collectives/step_writer.hpp"

namespace actors::detail {

namespace {

class planner : step_writer {
public:
  using step_writer::step_writer;

  void plan_buffers();
  void plan_parcels();

private:
  void gather();
  void scatter();
  void all_gather();
  void all_to_all();
};

// Straight to the root, whose own link is the limit whatever the route.
void planner::gather() {
  if (rank_ != root_) {
    send(root_, in_, made_.args.in.size());
    return;
  }
  parts whole = parts_of(made_.args.out_counts);
  each_window(whole, [&](std::size_t skipped) {
    for (int member = 0; member < size_; ++member)
      if (slice part = window_of(whole[member], skipped); part.size() != 0)
        take(step::copy, member, member == rank_ ? in_ + skipped : nullptr, out_ + part.begin,
             part.size());
  });
}

void planner::scatter() {
  if (rank_ != root_) {
    take(step::copy, root_, nullptr, out_, made_.args.out.size());
    return;
  }
  parts whole = parts_of(made_.args.in_counts);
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

// Bruck's doubling. A member that has the d parts from its own on gets as many again from the
// member d further on. That takes log(members) rounds, and no part reaches a member twice.
void planner::all_gather() {
  parts whole = parts_of(made_.args.out_counts);
  auto runs_of = [&](int first, int count) {
    int unwrapped = std::min(count, size_ - first);
    return parts{{whole[first].begin, whole[first + unwrapped - 1].end},
                 {0, whole[count - unwrapped].begin}};
  };
  if (size_ == 1)
    take(step::copy, rank_, in_, out_, made_.args.in.size());
  for (int distance = 1; distance < size_; distance *= 2) {
    int count = std::min(distance, size_ - distance);
    int source = wrapped(rank_ + distance);
    parts given = runs_of(rank_, count);
    parts taken = runs_of(source, count);
    each_window({given[0], given[1], taken[0], taken[1]}, [&](std::size_t skipped) {
      // In the first round a member's own part goes to its place, while it is in the cache.
      if (slice own = window_of(given[0], skipped); distance == 1 && own.size() != 0)
        take(step::copy, rank_, in_ + skipped, out_ + own.begin, own.size());
      for (slice run : {window_of(given[0], skipped), window_of(given[1], skipped)})
        send(wrapped(rank_ - distance), out_ + run.begin, run.size());
      for (slice run : {window_of(taken[0], skipped), window_of(taken[1], skipped)})
        take(step::copy, source, nullptr, out_ + run.begin, run.size());
    });
  }
}

// Pair by pair, each member starting with another peer so that none is swamped.
void planner::all_to_all() {
  parts given = parts_of(made_.args.in_counts);
  parts taken = parts_of(made_.args.out_counts);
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
  if (made_.args.what == operation::broadcast)
    broadcast(in_);
  else if (made_.args.what == operation::gather)
    gather();
  else if (made_.args.what == operation::scatter)
    scatter();
  else if (made_.args.what == operation::all_to_all)
    all_to_all();
  else
    all_gather();
}

// A parcel is one packet, whose length tells the receiver how much to expect.
void planner::plan_parcels() {
  operation what = made_.args.what;
  std::size_t bytes = made_.args.in.size();
  bool is_root = rank_ == root_;
  if (what == operation::broadcast || what == operation::scatter) {
    if (!is_root)
      add({.what = step::fill_parcel, .source = what == operation::scatter ? root_ : parent()});
    if (what == operation::broadcast)
      for (int child : children())
        add({.what = step::forward_parcel, .target = child});
  }
  for (int distance = 1; distance < size_; ++distance) {
    int target = wrapped(rank_ + distance);
    if (what == operation::exchange || (what == operation::scatter && is_root))
      add({.what = step::send_parcel, .target = target, .parcel = std::size_t(target)});
    else if (what == operation::all_gather || (what == operation::gather && target == root_))
      add({.what = step::send, .target = target, .from = in_, .bytes = bytes});
  }
  bool collects = what == operation::all_gather || (what == operation::gather && is_root);
  if (collects)
    add({.what = step::fill_parcel, .from = in_, .bytes = bytes, .parcel = std::size_t(rank_)});
  if (collects || what == operation::exchange)
    for (int source = wrapped(rank_ - 1); source != rank_; source = wrapped(source - 1))
      add({.what = step::fill_parcel, .source = source, .parcel = std::size_t(source)});
}

} // namespace

void plan_collective(const call& made, const link_layout& member, schedule& plan) {
  plan.steps.clear();
  if (is_bare(made.args.what))
    return;
  if (is_reduction(made.args.what))
    plan_reduction(made, member, plan);
  else if (made.args.shape == extent::any)
    planner{made, member, plan}.plan_parcels();
  else
    planner{made, member, plan}.plan_buffers();
}

} // namespace actors::detail
