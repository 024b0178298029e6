#include "transport/direct.hpp"

#include "transport/direct_folds.hpp"
#include "transport/tuning.hpp"

#include <numeric>

namespace actors::detail {

namespace {

void copy_share(std::byte* to, const std::byte* from, std::size_t bytes, share part) {
  slice run = slice_of(bytes, part, tuning::cache_line);
  if (run.size() != 0)
    copy_bytes(to + run.begin, from + run.begin, run.size());
}

std::size_t offset_of_part(const call& mine, const peer_buffers& sender, int receiver) {
  return sender.in_offsets != nullptr ? sender.in_offsets[receiver] : receiver * mine.part_bytes();
}

/// The arguments of the member `shown`, where a fixed count does not make its own enough.
const call& call_of(const call& mine, const peer_buffers& shown) {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): a call outlives its transfer
  return mine.args.shape == extent::fixed ? mine : *shown.whole;
}

/// Joins the senders' parts for `receiver` in its output: gather, all_gather and all_to_all.
void join_parts(const call& mine, const all_peer_buffers& all, int receiver, share part) {
  const peer_buffers& target = all[receiver];
  counts sizes = call_of(mine, target).args.out_counts;
  std::byte* to = target.out;
  for (int sender = 0; sender < all.size(); ++sender) {
    const peer_buffers& source = all[sender];
    std::size_t bytes = part_bytes(mine, sizes, sender);
    std::size_t skipped =
        mine.args.what == operation::all_to_all ? offset_of_part(mine, source, receiver) : 0;
    copy_share(to, source.in + skipped, bytes, part);
    to += bytes;
  }
}

/// Copies the root's part for `receiver` to its output: broadcast and scatter.
void take_part(const call& mine, const all_peer_buffers& all, int receiver, share part) {
  const peer_buffers& root = all[mine.args.peer];
  std::size_t skipped =
      mine.args.what == operation::scatter ? offset_of_part(mine, root, receiver) : 0;
  copy_share(all[receiver].out, root.in + skipped,
             part_bytes(mine, call_of(mine, root).args.in_counts, receiver), part);
}

/// Fills the containers of `receiver`. In an exchange it swaps with each member before it.
void fill_parcels(const call& mine, const all_peer_buffers& all, int receiver) {
  const parcel_array& target = all[receiver].whole->args.parcels;
  const call_args& root = all[mine.args.peer].whole->args;
  bool is_root = receiver == mine.args.peer;
  if (mine.args.what == operation::exchange) {
    for (int sender = 0; sender < receiver; ++sender)
      swap_parcels(target, sender, all[sender].whole->args.parcels, receiver);
  } else if (mine.args.what == operation::broadcast) {
    if (!is_root)
      fill_parcel(target, 0, root.in);
  } else if (mine.args.what == operation::scatter) {
    if (!is_root)
      swap_parcels(target, 0, root.parcels, receiver);
  } else if (mine.args.what == operation::all_gather || is_root) {
    for (int sender = 0; sender < all.size(); ++sender)
      fill_parcel(target, sender, all[sender].whole->args.in);
  }
}

/// Copies a gathered output to another member, around its own part if that is its input.
void copy_gathered(const call& mine, const peer_buffers& from, const peer_buffers& to) {
  std::size_t total = mine.args.out.size();
  std::size_t own = call_of(mine, to).args.in.size();
  bool is_in_place =
      own != 0 && std::less_equal<>{}(to.out, to.in) && std::less<>{}(to.in, to.out + total);
  std::size_t before = is_in_place ? static_cast<std::size_t>(to.in - to.out) : total;
  std::size_t after = is_in_place ? before + own : total;
  copy_bytes(to.out, from.out, before);
  copy_bytes(to.out + after, from.out + after, total - after);
}

void fill_receiver(const call& mine, const all_peer_buffers& all, int receiver, share part) {
  if (mine.args.shape == extent::any) {
    if (part.index == 0)
      fill_parcels(mine, all, receiver);
  } else if (mine.args.what == operation::reduce_scatter) {
    std::size_t count = part_bytes(mine, mine.args.in_counts, receiver) / mine.args.type->size;
    fold_into_one(mine, all, offset_of_part(mine, all[receiver], receiver), all[receiver].out,
                  element_slice(mine, count, part));
  } else {
    join_parts(mine, all, receiver, part);
  }
}

/// A share is some whole receivers, or a slice of one.
void fill_receivers(const call& mine, const all_peer_buffers& all, share part) {
  auto members = static_cast<std::size_t>(all.size());
  if (part.of >= members) {
    std::size_t slices = part.of / members;
    fill_receiver(mine, all, static_cast<int>(part.index / slices), {part.index % slices, slices});
    return;
  }
  slice receivers = slice_of(members, part);
  auto first = static_cast<int>(receivers.begin);
  bool are_alike = mine.args.shape != extent::any &&
                   (mine.args.what == operation::all_gather || mine.args.what == operation::split);
  for (int receiver = first; receiver < static_cast<int>(receivers.end); ++receiver) {
    if (are_alike && receiver != first)
      copy_gathered(mine, all[first], all[receiver]);
    else
      fill_receiver(mine, all, receiver, {});
  }
}

/// Whether the work divides by receiver. The rest divides every buffer into slices, which keeps all
/// cores busy where only the root has much to do.
bool divides_by_receiver(const call_args& args) {
  return args.shape == extent::any ||
         (!is_rooted(args.what) && !is_scan(args.what) && args.what != operation::all_reduce);
}

[[gnu::noinline]] const std::size_t* offsets_of(const call& made,
                                                std::vector<std::size_t>& offsets) {
  counts sizes = made.args.in_counts;
  offsets.resize(sizes.size());
  std::transform_exclusive_scan(sizes.begin(), sizes.end(), offsets.begin(), std::size_t{0},
                                std::plus<>{},
                                [&](std::size_t count) { return count * made.args.type->size; });
  return offsets.data();
}

} // namespace

peer_buffers buffers_to_share(const call& made, std::vector<std::size_t>& offsets) {
  return {made.args.in.data(), made.args.out.data(), &made,
          made.args.in_counts.empty() ? nullptr : offsets_of(made, offsets)};
}

std::size_t work_bytes(const call& mine, const all_peer_buffers& all) {
  auto members = static_cast<std::size_t>(all.size());
  operation what = mine.args.what;
  if (what == operation::exchange)
    return members * members * tuning::cache_line;
  if (mine.args.shape == extent::fixed)
    return mine.part_bytes() * (divides_by_receiver(mine.args) ? members * members : members);
  std::size_t given = 0;
  for (int member = 0; member < all.size(); ++member)
    given += all[member].whole->args.in.size();
  return what == operation::all_gather || what == operation::broadcast ? given * members : given;
}

bool is_brief(const call& mine, const all_peer_buffers& all) {
  return mine.args.op.user == nullptr && mine.args.shape == extent::fixed &&
         work_bytes(mine, all) <= tuning::brief_bytes;
}

std::size_t share_count(const call& mine, const all_peer_buffers& all) {
  constexpr std::size_t thinnest_slice = 4096;
  auto members = static_cast<std::size_t>(all.size());
  std::size_t work = work_bytes(mine, all);
  std::size_t shares = work / tuning::step_bytes;
  if (mine.args.shape == extent::any)
    shares = std::min(shares, members);
  else if (!divides_by_receiver(mine.args))
    shares = std::min(shares, work / members / thinnest_slice);
  return shares > members ? shares - shares % members : std::max<std::size_t>(shares, 1);
}

void perform_share(const call& mine, int rank, const all_peer_buffers& all, share part) {
  operation what = mine.args.what;
  if (divides_by_receiver(mine.args)) {
    fill_receivers(mine, all, part);
  } else if (what == operation::all_reduce) {
    fold_into_all(mine, all, rank, element_slice(mine, mine.count, part));
  } else if (what == operation::reduce) {
    fold_into_one(mine, all, 0, all[mine.args.peer].out, element_slice(mine, mine.count, part));
  } else if (is_scan(what)) {
    scan_into_all(mine, all, element_slice(mine, mine.count, part));
  } else if (what == operation::gather) {
    join_parts(mine, all, mine.args.peer, part);
  } else {
    for (int receiver = 0; receiver < all.size(); ++receiver)
      take_part(mine, all, receiver, part);
  }
}

bool perform_nearby(const call& mine, int rank, const all_peer_buffers& all, std::size_t step) {
  auto members = static_cast<std::size_t>(all.size());
  std::size_t shares = share_count(mine, all);
  std::size_t steps = std::max<std::size_t>(1, shares / members);
  if (divides_by_receiver(mine.args))
    perform_share(mine, rank, all, {rank * steps + step, members * steps});
  else if (mine.args.what == operation::broadcast || mine.args.what == operation::scatter)
    take_part(mine, all, rank, {step, steps});
  else if (rank * steps + step < shares)
    perform_share(mine, rank, all, {rank * steps + step, shares});
  return step + 1 < steps;
}

void perform_own(const call& mine, int rank, const all_peer_buffers& all, share part) {
  operation what = mine.args.what;
  std::byte* out = mine.args.out.data();
  if (mine.args.out.empty())
    return;
  if (what == operation::all_reduce || what == operation::reduce)
    fold_into_one(mine, all, 0, out, element_slice(mine, mine.count, part));
  else if (is_scan(what))
    fold_into_one(mine, all.first(what == operation::scan ? rank + 1 : rank), 0, out,
                  element_slice(mine, mine.count, part));
  else if (what == operation::broadcast || what == operation::scatter)
    take_part(mine, all, rank, part);
  else
    fill_receiver(mine, all, rank, part);
}

bool suits_senders(const call_args& args) {
  return args.shape == extent::fixed &&
         (args.what == operation::gather || args.what == operation::all_gather ||
          args.what == operation::all_to_all);
}

// Each begins with the next member, so that they do not all write to the same one at once.
void perform_as_sender(const call& mine, int rank, const all_peer_buffers& all, share part,
                       std::span<const distance_gauge> distances) {
  std::size_t bytes = mine.part_bytes();
  slice run = slice_of(bytes, part, tuning::cache_line);
  for (int turn = 1; turn <= all.size(); ++turn) {
    int receiver = (rank + turn) % all.size();
    std::size_t skipped = mine.args.what == operation::all_to_all ? receiver * bytes : 0;
    if (mine.args.what != operation::gather || receiver == mine.args.peer)
      copy_payload(all[receiver].out + rank * bytes + run.begin, all[rank].in + skipped + run.begin,
                   run.size(), distances[receiver].is_far() || outgrows_caches(bytes * all.size()));
  }
}

} // namespace actors::detail
