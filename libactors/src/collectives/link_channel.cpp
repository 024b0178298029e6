#include "collectives/link_channel.hpp"

#include "reduce/reducer.hpp"
#include "transport/slices.hpp"
#include "transport/tuning.hpp"

#include <bit>

namespace actors::detail {

// Recursive doubling: in round k a member swaps tallies with the one whose number differs in bit k.
// Members beyond the largest power of two hand their ballot to a partner first and adopt its tally
// at the end. Every ballot is counted once, in log(members) rounds, whatever the calls are.
link_channel::link_channel(links& wires, std::shared_ptr<const roster> group, int rank)
    : links_(wires), group_(std::move(group)), rank_(rank) {
  auto size = static_cast<int>(group_->ranks.size());
  auto core = static_cast<int>(std::bit_floor(group_->ranks.size()));
  if (rank >= core) {
    votes_ = {{vote::send, rank - core}, {vote::adopt, rank - core}};
    return;
  }
  if (rank + core < size)
    votes_.push_back({vote::merge, rank + core});
  for (int bit = 1; bit < core; bit *= 2)
    votes_.insert(votes_.end(), {{vote::send, rank ^ bit}, {vote::merge, rank ^ bit}});
  if (rank + core < size)
    votes_.push_back({vote::send, rank + core});
}

void link_channel::begin(const call& made) {
  call_ = &made;
  tally_ = {made.fingerprint, made.fingerprint, made.balance};
  votes_done_ = steps_done_ = 0;
  is_planned_ = false;
}

step_result link_channel::advance(effort allowed) {
  if (votes_done_ < votes_.size()) {
    if (!try_vote(votes_[votes_done_]))
      return step_result::blocked;
    ++votes_done_;
    return step_result::moved;
  }
  if (tally_.lowest_fingerprint != tally_.highest_fingerprint || tally_.balance != 0)
    return step_result::stranded;

  const call_args& args = call_->args;
  if (allowed == effort::brief && (args.op.user != nullptr || args.shape == extent::any ||
                                   args.in.size() + args.out.size() > tuning::brief_bytes))
    return step_result::deferred;
  if (!std::exchange(is_planned_, true))
    plan_collective(*call_, rank_, static_cast<int>(group_->ranks.size()), plan_);
  if (steps_done_ == plan_.steps.size())
    return step_result::complete;
  if (!try_step(plan_.steps[steps_done_]))
    return step_result::blocked;
  ++steps_done_;
  return step_result::moved;
}

bool link_channel::try_vote(const vote& next) {
  route peer = route_to(next.member);
  if (next.what == vote::send)
    return links_.try_send(peer, {.kind = packet_kind::ballot},
                           std::as_bytes(std::span{&tally_, 1}));

  std::optional<packet_view> arrived = links_.peek(peer);
  if (!arrived)
    return false;
  auto theirs = load_element<ballot>(arrived->payload.data());
  links_.pop(peer);
  tally_ = next.what == vote::adopt
               ? theirs
               : ballot{std::min(tally_.lowest_fingerprint, theirs.lowest_fingerprint),
                        std::max(tally_.highest_fingerprint, theirs.highest_fingerprint),
                        tally_.balance + theirs.balance};
  return true;
}

bool link_channel::try_step(const schedule_step& next) {
  const parcel_array& parcels = call_->args.parcels;
  if (next.what == schedule_step::send)
    return links_.try_send(route_to(next.target), {}, {next.from, next.bytes});
  if (next.what == schedule_step::forward_parcel)
    return links_.try_send(route_to(next.target), {}, parcels.bytes(next.parcel));
  if (next.what == schedule_step::send_parcel)
    return links_.try_send_parcel(route_to(next.target), parcels, next.parcel);
  if (next.source == schedule_step::here) {
    apply(next, {{}, {next.from, next.from != nullptr ? next.bytes : 0}});
    return true;
  }
  std::optional<packet_view> arrived = links_.peek(route_to(next.source));
  if (!arrived)
    return false;
  apply(next, *arrived);
  links_.pop(route_to(next.source));
  return true;
}

void link_channel::apply(const schedule_step& next, const packet_view& input) const {
  const call_args& args = call_->args;
  if (next.what == schedule_step::copy) {
    copy_bytes(next.to, input.payload.data(), next.bytes);
  } else if (next.what == schedule_step::fill_parcel && input.moved.first != nullptr) {
    swap_parcels(args.parcels, next.parcel, input.moved, 0);
  } else if (next.what == schedule_step::fill_parcel) {
    fill_parcel(args.parcels, next.parcel, input.payload);
  } else {
    reducer op{args.op, *args.type, static_cast<int>(group_->ranks.size())};
    std::size_t count = next.bytes / op.element_size();
    if (next.what == schedule_step::start)
      op.start(next.to, input.payload.data(), count);
    else if (next.what == schedule_step::add)
      op.add(next.to, next.to, input.payload.data(), count);
    else if (next.what == schedule_step::finish)
      op.finish(next.to, count);
    else
      op.identity(next.to, count);
  }
}

} // namespace actors::detail
