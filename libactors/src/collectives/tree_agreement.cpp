#include "collectives/tree_agreement.hpp"

#include "reduce/reducer.hpp"
#include "transport/tuning.hpp"

#include <bit>
#include <utility>

namespace actors::detail {

// Within a host, tallies go up a binomial tree to its first member. Those members agree among
// themselves, and the tally comes back down the trees. So only one rank of a host uses the network,
// and none sends more than about log(members) packets, whatever the calls are.
tree_agreement::tree_agreement(links& wires, const communicator_info& info,
                               const link_layout& layout)
    : links_(wires), info_(info), layout_(layout) {
  if (layout.hosts.empty()) {
    plan_doubling(layout.rank, layout.size, [](int member) { return member; });
    return;
  }
  const team& near = layout.near();
  std::size_t place = layout.place_of(layout.rank);
  std::vector<step> down;
  for (std::size_t bit = 1; (place & bit) == 0 && place + bit < near.size(); bit *= 2) {
    steps_.push_back({step::merge, near[place + bit]});
    down.push_back({step::send, near[place + bit]});
  }
  if (int parent = near[place & (place - 1)]; place != 0)
    steps_.insert(steps_.end(), {{step::send, parent}, {step::adopt, parent}});
  else
    plan_doubling(static_cast<int>(layout.own_host), static_cast<int>(layout.hosts.size()),
                  [&](int host) { return layout.hosts[host].front(); });
  steps_.insert(steps_.end(), down.rbegin(), down.rend());
}

// Recursive doubling: in round k a member swaps tallies with the one whose number differs in bit k.
// Members beyond the largest power of two hand their tally to a partner first and adopt its tally
// at the end. Every tally is counted once.
template <class MemberAt>
void tree_agreement::plan_doubling(int own, int count, MemberAt member_at) {
  auto core = static_cast<int>(std::bit_floor(static_cast<unsigned>(count)));
  auto add = [&](step::action what, int partner) { steps_.push_back({what, member_at(partner)}); };
  if (own >= core) {
    add(step::send, own - core);
    add(step::adopt, own - core);
    return;
  }
  if (own + core < count)
    add(step::merge, own + core);
  for (int bit = 1; bit < core; bit *= 2) {
    add(step::send, own ^ bit);
    add(step::merge, own ^ bit);
  }
  if (own + core < count)
    add(step::send, own + core);
}

tree_agreement::load tree_agreement::load_for(const call& made) const {
  const call_args& args = made.args;
  if (args.shape != extent::fixed || is_bare(args.what) || layout_.size == 1)
    return load::nothing;
  auto rounds = static_cast<std::size_t>(std::bit_width(layout_.size - 1U));
  std::size_t room =
      std::max(tuning::round_payload_bytes, tuning::agreement_payload_bytes / rounds);
  if (layout_.size == 2)
    return made.part_bytes() <= room ? load::needed_part : load::nothing;
  std::size_t input = made.input_bytes(layout_.size);
  bool has_one_input = args.what == operation::broadcast || args.what == operation::scatter;
  bool is_total = is_reduction(args.what) && !is_scan(args.what);
  if (is_total && layout_.may_regroup(args.op))
    return input <= room ? load::total : load::nothing;
  return input <= room / (has_one_input ? 1 : layout_.size) ? load::inputs : load::nothing;
}

/// What the output of one of two members needs of this member's input.
std::span<const std::byte> tree_agreement::input_for(int member) const {
  const call_args& args = call_->args;
  bool is_for_root = args.what == operation::reduce || args.what == operation::gather;
  if ((is_for_root && member != args.peer) || (is_scan(args.what) && member < layout_.rank))
    return {};
  std::size_t part = call_->part_bytes();
  return args.in.size() > part ? args.in.subspan(member * part, part) : args.in;
}

void tree_agreement::begin(const call& made) {
  call_ = &made;
  tally_ = {made.fingerprint, made.fingerprint, made.balance, layout_.rank};
  steps_done_ = 0;

  load_ = load_for(made);
  inline_payload_.clear();
  std::span<const std::byte> in = made.args.in;
  if (load_ == load::total) {
    append_bytes(inline_payload_, in);
    if (made.args.op.builtin == reduce_op::avg)
      reducer{made.args.op, *made.args.type, layout_.size}.start(inline_payload_.data(), in.data(),
                                                                 in.size() / made.args.type->size);
  } else if (load_ == load::inputs && !in.empty()) {
    input_head head{static_cast<std::uint64_t>(layout_.rank), in.size()};
    inline_payload_.resize(head.entry_bytes());
    std::memcpy(inline_payload_.data(), &head, sizeof head);
    copy_bytes(inline_payload_.data() + sizeof head, in.data(), in.size());
  }
}

step_result tree_agreement::advance() {
  std::size_t before = steps_done_;
  while (steps_done_ < steps_.size() && try_step(steps_[steps_done_]))
    ++steps_done_;
  if (steps_done_ < steps_.size())
    return steps_done_ > before ? step_result::moved : step_result::blocked;
  bool is_agreed = tally_.lowest_fingerprint == tally_.highest_fingerprint && tally_.balance == 0;
  return is_agreed ? step_result::complete : step_result::disagreed;
}

bool tree_agreement::try_step(const step& next) {
  route peer{info_.ranks[next.member], info_.id};
  if (next.what == step::send)
    return links_.try_send_tally(
        peer, tally_, load_ == load::needed_part ? input_for(next.member) : inline_payload_);

  std::optional<tally> theirs = links_.try_receive_tally(peer, their_payload_);
  bool was_awaited = std::exchange(is_awaiting_tally_, !theirs);
  if (!theirs)
    return false;
  std::int64_t last_arrival = was_awaited ? theirs->last_arrival : tally_.last_arrival;
  if (next.what == step::adopt) {
    tally_ = *theirs;
    inline_payload_.swap(their_payload_);
  } else {
    tally_ = {std::min(tally_.lowest_fingerprint, theirs->lowest_fingerprint),
              std::max(tally_.highest_fingerprint, theirs->highest_fingerprint),
              tally_.balance + theirs->balance};
    merge_payload(their_payload_, next.member);
  }
  tally_.last_arrival = last_arrival;
  return true;
}

// Both ends of a swap put the lower member's total first, so they get the same bits.
void tree_agreement::merge_payload(std::span<const std::byte> theirs, int from) {
  if (tally_.lowest_fingerprint != tally_.highest_fingerprint) {
    inline_payload_.clear();
  } else if (load_ == load::inputs) {
    append_bytes(inline_payload_, theirs);
  } else if (load_ == load::total) {
    bool is_first = layout_.rank < from;
    reducer{op_for_totals(call_->args.op), *call_->args.type, layout_.size}.pair(
        inline_payload_.data(), is_first ? inline_payload_.data() : theirs.data(),
        is_first ? theirs.data() : inline_payload_.data(),
        inline_payload_.size() / call_->args.type->size);
  }
}

// With the inputs cut down to this member's parts, a call that divides them is one that does not.
void tree_agreement::deliver_between_two() {
  call undivided = *call_;
  operation& what = undivided.args.what;
  what = what == operation::scatter          ? operation::broadcast
         : what == operation::all_to_all     ? operation::all_gather
         : what == operation::reduce_scatter ? operation::all_reduce
                                             : what;
  std::array<peer_buffers, 2> both{};
  both[layout_.rank].in = input_for(layout_.rank).data();
  both[layout_.rank].out = undivided.args.out.data();
  both[1 - layout_.rank].in = their_payload_.data();
  perform_own(undivided, layout_.rank, {both.data(), sizeof(peer_buffers), 2});
}

void tree_agreement::deliver() {
  const call_args& args = call_->args;
  if (args.out.empty())
    return;
  if (load_ == load::needed_part) {
    deliver_between_two();
    return;
  }
  if (load_ == load::total) {
    std::size_t before = args.what == operation::reduce_scatter ? layout_.rank : 0;
    copy_bytes(args.out.data(), &inline_payload_[before * args.out.size()], args.out.size());
    reducer{args.op, *args.type, layout_.size}.finish(args.out.data(), call_->count);
    return;
  }
  inputs_.resize(static_cast<std::size_t>(layout_.size));
  for (std::size_t at = 0; at < inline_payload_.size();) {
    auto head = load_element<input_head>(&inline_payload_[at]);
    inputs_[head.member].in = &inline_payload_[at + sizeof head];
    at += head.entry_bytes();
  }
  inputs_[layout_.rank].out = args.out.data();
  perform_own(*call_, layout_.rank, {inputs_.data(), sizeof(peer_buffers), layout_.size});
}

} // namespace actors::detail
