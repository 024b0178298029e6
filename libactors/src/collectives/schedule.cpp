#include "collectives/schedule.hpp"

#include "transport/slices.hpp"
#include "transport/tuning.hpp"

#include <bit>

namespace actors::detail {

namespace {

using step = schedule_step;

class planner {
public:
  planner(const call& made, int rank, int size, schedule& plan)
      : made_(made), in_(made.args.in.data()), out_(made.args.out.data()), root_(made.args.peer),
        rank_(rank), size_(size),
        piece_(std::max<std::size_t>(1, tuning::step_bytes / made.args.type->size) *
               made.args.type->size),
        plan_(plan) {}

  void plan_buffers();
  void plan_parcels();

private:
  /// The byte offsets of the members' parts, and of the end.
  using layout = std::vector<std::size_t>;

  layout layout_of(counts sizes) const {
    layout edges{0};
    for (int member = 0; member < size_; ++member)
      edges.push_back(edges.back() + part_bytes(made_, sizes, member));
    return edges;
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

  /// Takes `bytes` from the member `source`; if that is this member, from `own`.
  void take(step::action what, int source, const std::byte* own, std::byte* to, std::size_t bytes) {
    each_piece(bytes, [&](std::size_t at, std::size_t length) {
      add({.what = what,
           .source = source == rank_ ? step::here : source,
           .from = source == rank_ ? own + at : nullptr,
           .to = to + at,
           .bytes = length});
    });
  }

  std::byte* scratch(std::size_t bytes) {
    plan_.scratch.resize(std::max(plan_.scratch.size(), std::min(bytes, piece_)));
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

  void broadcast(const std::byte* from);
  void fold_parts(const layout& edges, std::byte* own_part);
  void reduce();
  void gather(const layout& edges, const std::byte* own_part);
  void scatter();
  void all_gather(const layout& edges);
  void all_to_all();
  void scan();

  const call& made_;
  const std::byte* in_;
  std::byte* out_;
  int root_;
  int rank_;
  int size_;
  std::size_t piece_;
  schedule& plan_;
};

// Down a binomial tree: log(members) hops, with the pieces following each other.
void planner::broadcast(const std::byte* from) {
  std::vector<int> below = children();
  each_piece(made_.part_bytes(), [&](std::size_t at, std::size_t length) {
    take(step::copy, parent(), rank_ == root_ ? from + at : nullptr, out_ + at, length);
    for (int child : below)
      send(child, out_ + at, length);
  });
}

// Each member sends every part of its input straight to the part's owner, which folds them in rank
// order. A tree would move as many bytes and could not keep that order.
void planner::fold_parts(const layout& edges, std::byte* own_part) {
  for (int distance = 1; distance < size_; ++distance) {
    int owner = wrapped(rank_ + distance);
    send(owner, in_ + edges[owner], edges[owner + 1] - edges[owner]);
  }
  std::size_t bytes = edges[rank_ + 1] - edges[rank_];
  std::byte* total = scratch(bytes);
  each_piece(bytes, [&](std::size_t at, std::size_t length) {
    for (int member = 0; member < size_; ++member)
      take(member == 0 ? step::start : step::add, member, in_ + edges[rank_] + at, total, length);
    add({.what = step::finish, .to = total, .bytes = length});
    if (own_part != nullptr)
      take(step::copy, rank_, total, own_part + at, length);
    else
      send(root_, total, length);
  });
}

// A small payload is folded by the root, and for all_reduce sent back down the tree. A large one is
// folded in parts by all members, and then gathered.
void planner::reduce() {
  bool is_for_all = made_.args.what == operation::all_reduce;
  bool is_spread = made_.part_bytes() >= tuning::spread_reduction_bytes * size_;
  layout edges{0};
  for (int member = 0; member < size_; ++member) {
    std::size_t count = is_spread
                            ? slice_of(made_.count, {edges.size() - 1, std::size_t(size_)}).end
                        : member >= root_ ? made_.count
                                          : 0;
    edges.push_back(count * made_.args.type->size);
  }
  fold_parts(edges, is_for_all || rank_ == root_ ? out_ + edges[rank_] : nullptr);
  if (is_for_all && is_spread)
    all_gather(edges);
  else if (is_for_all)
    broadcast(out_);
  else if (rank_ == root_)
    gather(edges, out_ + edges[rank_]);
}

// Straight to the root, whose own link is the limit whatever the route.
void planner::gather(const layout& edges, const std::byte* own_part) {
  for (int member = 0; member < size_; ++member)
    take(step::copy, member, own_part, out_ + edges[member], edges[member + 1] - edges[member]);
}

void planner::scatter() {
  const std::byte* own_part = nullptr;
  if (rank_ == root_) {
    layout edges = layout_of(made_.args.in_counts);
    own_part = in_ + edges[rank_];
    for (int member = 0; member < size_; ++member)
      if (member != rank_)
        send(member, in_ + edges[member], edges[member + 1] - edges[member]);
  }
  take(step::copy, root_, own_part, out_, made_.args.out.size());
}

// Bruck's doubling, on an output that already holds this member's part. A member that has the d
// parts from its own on gets as many again from the member d further on. That takes log(members)
// rounds, and no part reaches a member twice.
void planner::all_gather(const layout& edges) {
  auto each_run = [&](int first, int parts, auto work) {
    int unwrapped = std::min(parts, size_ - first);
    work(out_ + edges[first], edges[first + unwrapped] - edges[first]);
    work(out_, edges[parts - unwrapped]);
  };
  for (int distance = 1; distance < size_; distance *= 2) {
    int parts = std::min(distance, size_ - distance);
    int source = wrapped(rank_ + distance);
    each_run(rank_, parts, [&](std::byte* run, std::size_t bytes) {
      send(wrapped(rank_ - distance), run, bytes);
    });
    each_run(source, parts, [&](std::byte* run, std::size_t bytes) {
      take(step::copy, source, nullptr, run, bytes);
    });
  }
}

// Pair by pair, each member starting with another peer so that none is swamped.
void planner::all_to_all() {
  layout given = layout_of(made_.args.in_counts);
  layout taken = layout_of(made_.args.out_counts);
  for (int distance = 1; distance < size_; ++distance) {
    int target = wrapped(rank_ + distance);
    send(target, in_ + given[target], given[target + 1] - given[target]);
  }
  for (int distance = 0; distance < size_; ++distance) {
    int source = wrapped(rank_ - distance);
    take(step::copy, source, in_ + given[rank_], out_ + taken[source],
         taken[source + 1] - taken[source]);
  }
}

// Along the chain of ranks, which is the only way to fold every prefix in rank order.
void planner::scan() {
  bool is_exclusive = made_.args.what == operation::exclusive_scan;
  std::size_t room = std::min(made_.part_bytes(), piece_);
  plan_.scratch.resize(std::max(plan_.scratch.size(), 2 * room));
  std::byte* total = plan_.scratch.data();
  std::byte* before = total + room;
  each_piece(made_.part_bytes(), [&](std::size_t at, std::size_t length) {
    if (rank_ > 0)
      take(step::copy, rank_ - 1, nullptr, total, length);
    if (rank_ > 0 && is_exclusive)
      take(step::copy, rank_, total, before, length);
    take(rank_ > 0 ? step::add : step::start, rank_, in_ + at, total, length);
    if (rank_ + 1 < size_)
      send(rank_ + 1, total, length);
    if (rank_ == 0 && is_exclusive)
      add({.what = step::identity, .to = out_ + at, .bytes = length});
    else
      take(step::copy, rank_, is_exclusive ? before : total, out_ + at, length);
  });
}

void planner::plan_buffers() {
  const call_args& args = made_.args;
  if (args.what == operation::broadcast) {
    broadcast(in_);
  } else if (args.what == operation::reduce || args.what == operation::all_reduce) {
    reduce();
  } else if (args.what == operation::reduce_scatter) {
    fold_parts(layout_of(args.in_counts), out_);
  } else if (args.what == operation::gather && rank_ == root_) {
    gather(layout_of(args.out_counts), in_);
  } else if (args.what == operation::gather) {
    send(root_, in_, args.in.size());
  } else if (args.what == operation::scatter) {
    scatter();
  } else if (args.what == operation::all_to_all) {
    all_to_all();
  } else if (is_scan(args.what)) {
    scan();
  } else {
    layout edges = layout_of(args.out_counts);
    take(step::copy, rank_, in_, out_ + edges[rank_], args.in.size());
    all_gather(edges);
  }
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

void plan_collective(const call& made, int rank, int size, schedule& plan) {
  plan.steps.clear();
  if (is_bare(made.args.what))
    return;
  planner planning{made, rank, size, plan};
  if (made.args.shape == extent::any)
    planning.plan_parcels();
  else
    planning.plan_buffers();
}

} // namespace actors::detail
