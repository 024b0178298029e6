#include "transport/shared/flat_channel.hpp"

#include "reduce/reducer.hpp"

#include <utility>

namespace actors::detail {

flat_channel::flat_channel(std::shared_ptr<flat_board> board,
                           std::shared_ptr<const communicator_info> info, int rank,
                           doorbells& bells)
    : board_(std::move(board)), info_(std::move(info)), bells_(bells), rank_(rank),
      size_(static_cast<int>(info_->ranks.size())) {}

void flat_channel::begin(const call& made) {
  call_ = &made;
  stage_ = stage::agreeing;
  steps_done_ = 0;
  rides_ = rides(made, size_, board_->room());
  std::byte* payload = board_->payload(rank_, round_ + 1);
  if (rides_) {
    copy_bytes(payload, made.args.in.data(), made.args.in.size());
  } else {
    shown_ = buffers_to_share(made, offsets_);
    std::memcpy(payload, &shown_, sizeof shown_);
    prepare_gauging();
  }
  publish(made.fingerprint, made.balance, rides_ ? made.args.in.size() : 0);
}

void flat_channel::publish(std::uint64_t fingerprint, std::uint64_t balance,
                           std::size_t payload_bytes) {
  flat_board::slot& mine = board_->at(rank_, ++round_);
  mine.fingerprint = fingerprint_ = fingerprint;
  mine.balance = balance_ = balance;
  mine.round.store(round_, std::memory_order_release);
  board_->reclaim_ahead(rank_, round_, payload_bytes);
  seen_ = 0;
}

// Whoever finds the round full rings all others. A sleeper has missed some member's announcement,
// and that member, or one that it misses in turn, is still to find the round full.
step_result flat_channel::await_round() {
  for (; seen_ < size_; ++seen_)
    if (seen_ != rank_ && board_->at(seen_, round_).round.load(std::memory_order_acquire) != round_)
      return step_result::blocked;

  bool is_agreed = true;
  std::uint64_t balance = balance_;
  store_load_fence();
  for (int member = 0; member < size_; ++member) {
    if (member == rank_)
      continue;
    const flat_board::slot& theirs = board_->at(member, round_);
    is_agreed = is_agreed && theirs.fingerprint == fingerprint_;
    balance += theirs.balance;
    bells_[info_->ranks[member]].ring_after_fence();
  }
  return is_agreed && balance == 0 ? step_result::complete : step_result::disagreed;
}

step_result flat_channel::advance(effort allowed) {
  if (stage_ != stage::working) {
    step_result result = await_round();
    if (result != step_result::blocked && thrown_)
      std::rethrow_exception(std::exchange(thrown_, nullptr));
    if (result != step_result::complete || stage_ == stage::closing || is_bare(call_->args.what))
      return result;
    stage_ = stage::working;
    if (std::exchange(is_gauging_, false))
      measure_distances();
  }
  if (allowed == effort::brief && call_->args.op.user != nullptr)
    return step_result::deferred;
  if (!rides_)
    return work(allowed);
  work_from_payloads();
  return step_result::complete;
}

// Members whose calls agree count alike, and so all write their probes in the same round.
void flat_channel::prepare_gauging() {
  if (!suits_senders(call_->args))
    return;
  is_gauging_ = ungauged_bytes_ >= tuning::gauging_bytes;
  ungauged_bytes_ = (is_gauging_ ? 0 : ungauged_bytes_) + call_->part_bytes();
  if (is_gauging_)
    *board_->probe(rank_, round_ + 1) = {};
}

void flat_channel::measure_distances() {
  for (int member = 0; member < size_; ++member)
    if (member != rank_)
      distances_[member].is_far_from(board_->probe(member, round_));
}

step_result flat_channel::work(effort allowed) {
  std::array<peer_buffers, tuning::most_flat_members> shown;
  for (int member = 0; member < size_; ++member)
    shown[member] =
        member == rank_ ? shown_ : load_element<peer_buffers>(board_->payload(member, round_));
  all_peer_buffers all{shown.data(), sizeof(peer_buffers), size_};
  if (allowed == effort::brief && work_bytes(*call_, all) > tuning::brief_bytes)
    return step_result::deferred;

  std::size_t steps = std::max<std::size_t>(1, share_count(*call_, all) / size_);
  try {
    if (suits_senders(call_->args))
      perform_as_sender(*call_, rank_, all, {steps_done_, steps}, distances_);
    else
      perform_share(*call_, rank_, all, {rank_ * steps + steps_done_, size_ * steps});
  } catch (...) {
    thrown_ = std::current_exception();
  }
  if (++steps_done_ == steps || thrown_) {
    // A member that threw closes with a balance, so that nobody takes the output for a result.
    stage_ = stage::closing;
    publish(0, thrown_ ? 1 : 0, 0);
  }
  return step_result::moved;
}

void flat_channel::work_from_payloads() {
  const call_args& args = call_->args;
  if (size_ == 2 && args.what == operation::all_reduce) {
    const std::byte* theirs = board_->payload(1 - rank_, round_);
    reducer op{args.op, *args.type, size_};
    op.pair(args.out.data(), rank_ == 0 ? args.in.data() : theirs,
            rank_ == 0 ? theirs : args.in.data(), call_->count);
    op.finish(args.out.data(), call_->count);
    return;
  }
  std::array<peer_buffers, tuning::most_flat_members> shown;
  for (int member = 0; member < size_; ++member)
    shown[member] = {board_->payload(member, round_), nullptr, nullptr, nullptr};
  shown[rank_].in = args.in.data();
  shown[rank_].out = args.out.data();
  perform_own(*call_, rank_, {shown.data(), sizeof(peer_buffers), size_});
}

} // namespace actors::detail
