#include "transport/shared/counted_channel.hpp"

#include <new>
#include <utility>

namespace actors::detail {

static_assert(sizeof(peer_buffers) <= sizeof(counted_board::slot::payload));

counted_channel::counted_channel(std::shared_ptr<counted_board> board,
                                 std::shared_ptr<const communicator_info> info, int rank,
                                 doorbells& bells, int cores)
    : board_(std::move(board)), info_(std::move(info)), bells_(bells), rank_(rank),
      size_(static_cast<int>(info_->ranks.size())), cores_(cores) {}

all_peer_buffers counted_channel::all() const {
  return {board_->slots.front().payload.data(), sizeof(counted_board::slot), size_};
}

// The count is one chain of read-modify-writes, so the last arrival acquires every announcement.
void counted_channel::begin(const call& made) {
  call_ = &made;
  counted_board::slot& mine = board_->slots[rank_];
  new (mine.payload.data()) peer_buffers{buffers_to_share(made, offsets_)};
  mine.fingerprint = made.fingerprint;
  mine.balance = made.balance;
  is_last_ = board_->arrivals.fetch_add(1, std::memory_order_acq_rel) + 1 == ++round_ * size_;
}

step_result counted_channel::advance(effort allowed) {
  if (std::exchange(is_last_, false))
    return open_round();

  std::uint64_t stage = board_->stage.load(std::memory_order_acquire);
  if (stage < stage_of(counted_board::open))
    return step_result::blocked;
  if (stage == stage_of(counted_board::open))
    return take_share(allowed);

  // The end of a round spreads down a tree, so that no member has to wake all the others.
  ring(static_cast<std::size_t>(rank_ + 1) * tuning::wake_fan_out, tuning::wake_fan_out);
  if (thrown_)
    std::rethrow_exception(std::exchange(thrown_, nullptr));
  return stage == stage_of(counted_board::finished) ? step_result::complete
                                                    : step_result::disagreed;
}

std::optional<int> counted_channel::last_arrival() const {
  if (board_->stage.load(std::memory_order_acquire) < stage_of(counted_board::open))
    return std::nullopt;
  return board_->opener;
}

step_result counted_channel::open_round() {
  std::uint64_t balance = 0;
  for (const counted_board::slot& each : board_->slots) {
    if (each.fingerprint != call_->fingerprint)
      return step_result::disagreed;
    balance += each.balance;
  }
  if (balance != 0)
    return step_result::disagreed;

  board_->opener = rank_;
  if (is_bare(call_->args.what)) {
    end_round(counted_board::finished);
    return step_result::moved;
  }
  std::size_t shares = share_count(*call_, all());
  board_->shares = shares;
  board_->shares_taken.store(0, std::memory_order_relaxed);
  board_->shares_left.store(shares, std::memory_order_relaxed);
  board_->stage.store(stage_of(counted_board::open), std::memory_order_release);
  if (shares > 1)
    ring(0, std::min<std::size_t>(shares, cores_));
  return step_result::moved;
}

// The round cannot be opened again before this member arrives again, so what it reads here is its
// own round's. Whoever takes the count of shares to zero has acquired all their results.
step_result counted_channel::take_share(effort allowed) {
  std::size_t shares = board_->shares;
  if (board_->shares_taken.load(std::memory_order_relaxed) >= shares)
    return step_result::blocked;
  if (allowed == effort::brief && (shares > 1 || !is_brief(*call_, all())))
    return step_result::deferred;

  std::size_t index = board_->shares_taken.fetch_add(1, std::memory_order_relaxed);
  if (index >= shares)
    return step_result::blocked;
  try {
    if (!board_->has_thrown.load(std::memory_order_relaxed))
      perform_share(*call_, rank_, all(), {index, shares});
  } catch (...) {
    thrown_ = std::current_exception();
    board_->has_thrown.store(true, std::memory_order_relaxed);
  }
  if (board_->shares_left.fetch_sub(1, std::memory_order_acq_rel) == 1)
    end_round(board_->has_thrown.load(std::memory_order_relaxed) ? counted_board::spoiled
                                                                 : counted_board::finished);
  return step_result::moved;
}

void counted_channel::end_round(counted_board::milestone reached) {
  board_->stage.store(stage_of(reached), std::memory_order_release);
  ring(0, tuning::wake_fan_out);
}

void counted_channel::ring(std::size_t first, std::size_t count) {
  ring_members(bells_, info_->ranks, first, count, rank_);
}

} // namespace actors::detail
