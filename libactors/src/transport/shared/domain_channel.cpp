#include "transport/shared/domain_channel.hpp"

#include "reduce/copy.hpp"
#include "transport/direct_folds.hpp"

#include <new>
#include <utility>

namespace actors::detail {

domain_channel::domain_channel(std::shared_ptr<domain_board> board,
                               std::shared_ptr<const communicator_info> info, int rank,
                               doorbells& bells)
    : board_(std::move(board)), info_(std::move(info)), bells_(bells), rank_(rank),
      size_(static_cast<int>(info_->ranks.size())) {
  while (leaf(own_leaf_).end <= rank)
    ++own_leaf_;
}

all_peer_buffers domain_channel::all() const {
  return {board_->slots.front().payload.data(), sizeof(domain_board::slot), size_};
}

const domain_tree::node& domain_channel::leaf(std::size_t number) const {
  return board_->tree[board_->tree.leaves()[number]];
}

void domain_channel::begin(const call& made) {
  call_ = &made;
  stage_ = stage::agreeing;
  last_arrival_.reset();
  new (board_->slots[rank_].payload.data()) peer_buffers{buffers_to_share(made, offsets_)};
  if (std::atomic<std::size_t>& own = board_->folded[rank_].slices;
      own.load(std::memory_order_relaxed) != 0)
    own.store(0, std::memory_order_relaxed);
  arrive(made.fingerprint, made.balance);
}

// Each count is one chain of read-modify-writes, so a node's last arrival acquires all that is
// below it. No member arrives again before the root has published, so one summary for each node
// will do.
void domain_channel::arrive(std::uint64_t fingerprint, std::uint64_t balance) {
  ++round_;
  board_->slots[rank_].fingerprint = fingerprint;
  board_->slots[rank_].balance = balance;
  for (int at = board_->tree.leaves()[own_leaf_]; at >= 0; at = board_->tree[at].parent) {
    const domain_tree::node& here = board_->tree[at];
    std::size_t expected = here.children.empty() ? here.size() : here.children.size();
    domain_board::counter& count = board_->counters[at];
    if (count.arrivals.fetch_add(1, std::memory_order_acq_rel) + 1 != round_ * expected)
      return;
    count.below = summarize(here);
  }
  const domain_board::summary& whole = board_->counters.front().below;
  board_->is_agreed = whole.is_alike && whole.balance == 0;
  board_->last_arrival = rank_;
  board_->round.store(round_, std::memory_order_release);
  wake_from(0);
}

domain_board::summary domain_channel::summarize(const domain_tree::node& whole) const {
  domain_board::summary all{board_->slots[rank_].fingerprint};
  auto add = [&](const domain_board::summary& part) {
    all.is_alike = all.is_alike && part.is_alike && part.fingerprint == all.fingerprint;
    all.balance += part.balance;
  };
  for (int child : whole.children)
    add(board_->counters[child].below);
  for (int member = whole.first; whole.children.empty() && member < whole.end; ++member)
    add({board_->slots[member].fingerprint, board_->slots[member].balance});
  return all;
}

// The end of a round spreads down a tree, so that no member has to wake all the others.
step_result domain_channel::await_round() {
  if (board_->round.load(std::memory_order_acquire) != round_)
    return step_result::blocked;
  wake_from(static_cast<std::size_t>(rank_ + 1) * tuning::wake_fan_out);
  return board_->is_agreed ? step_result::complete : step_result::disagreed;
}

void domain_channel::wake_from(std::size_t first) {
  ring_members(bells_, info_->ranks, first, tuning::wake_fan_out, rank_);
}

step_result domain_channel::advance(effort allowed) {
  if (stage_ == stage::agreeing || stage_ == stage::closing) {
    step_result result = await_round();
    if (result != step_result::blocked && thrown_)
      std::rethrow_exception(std::exchange(thrown_, nullptr));
    if (result != step_result::complete || stage_ == stage::closing)
      return result;
    last_arrival_ = board_->last_arrival;
    if (is_bare(call_->args.what))
      return result;
    start_work();
  }
  if (step_result slice = await_next_slice(); slice != step_result::complete)
    return slice == step_result::blocked ? slice : close();
  if (allowed == effort::brief && !is_brief(*call_, all()))
    return step_result::deferred;
  try {
    return stage_ == stage::folding     ? fold_slice()
           : stage_ == stage::spreading ? spread_slice()
                                        : take_share();
  } catch (...) {
    thrown_ = std::current_exception();
    return close();
  }
}

// The total of a reduce is kept in the root's output, unless that is an input still to be added.
void domain_channel::start_work() {
  const call_args& args = call_->args;
  steps_done_ = 0;
  total_ = nullptr;
  if (args.what == operation::all_reduce)
    total_ = all()[0].out;
  else if (args.what == operation::reduce && all()[args.peer].in != all()[args.peer].out)
    total_ = all()[args.peer].out;
  stage_ = total_ != nullptr ? stage::folding : stage::sharing;
}

// A member that stops half-way through a reduction says so, since others wait for its slices. One
// that threw closes with a balance, so that nobody takes the output for a result.
step_result domain_channel::close() {
  if (stage_ == stage::folding && elements_of(next_slice()).size() != 0) {
    board_->folded[rank_].slices.store(domain_board::progress::gave_up, std::memory_order_release);
    ring_members(bells_, info_->ranks, 0, info_->ranks.size(), rank_);
  }
  stage_ = stage::closing;
  arrive(0, thrown_ ? 1 : 0);
  return step_result::moved;
}

step_result domain_channel::take_share() {
  return perform_nearby(*call_, rank_, all(), steps_done_++) ? step_result::moved : close();
}

std::size_t domain_channel::next_slice() const {
  const domain_tree::node& own = leaf(own_leaf_);
  return steps_done_ * own.size() + (rank_ - own.first);
}

slice domain_channel::elements_of(std::size_t slice_number) const {
  std::size_t each = std::max<std::size_t>(1, tuning::domain_slice_bytes / call_->args.type->size);
  return {std::min(call_->count, slice_number * each),
          std::min(call_->count, (slice_number + 1) * each)};
}

int domain_channel::owner_in(std::size_t leaf_number, std::size_t slice_number) const {
  const domain_tree::node& theirs = leaf(leaf_number);
  return theirs.first + static_cast<int>(slice_number % theirs.size());
}

step_result domain_channel::await_next_slice() const {
  if (stage_ == stage::sharing || (stage_ == stage::folding && own_leaf_ == 0) ||
      elements_of(next_slice()).size() == 0)
    return step_result::complete;
  std::size_t before = (stage_ == stage::folding ? own_leaf_ : board_->tree.leaves().size()) - 1;
  std::size_t folded =
      board_->folded[owner_in(before, next_slice())].slices.load(std::memory_order_acquire);
  if (folded == domain_board::progress::gave_up)
    return step_result::disagreed;
  return folded > next_slice() / leaf(before).size() ? step_result::complete : step_result::blocked;
}

step_result domain_channel::fold_slice() {
  std::size_t number = next_slice();
  slice elements = elements_of(number);
  bool is_for_all = call_->args.what == operation::all_reduce;
  if (elements.size() == 0 && is_for_all) {
    stage_ = stage::spreading;
    steps_done_ = 0;
    return step_result::moved;
  }
  if (elements.size() == 0)
    return close();

  const domain_tree::node& own = leaf(own_leaf_);
  fold_onto(*call_, all(), {static_cast<std::size_t>(own.first), static_cast<std::size_t>(own.end)},
            total_, elements);
  board_->folded[rank_].slices.store(++steps_done_, std::memory_order_release);
  store_load_fence();
  auto wake = [&](std::size_t next) {
    bells_[info_->ranks[owner_in(next, number)]].ring_after_fence();
  };
  if (own.end != size_)
    wake(own_leaf_ + 1);
  for (std::size_t next = 0; own.end == size_ && is_for_all && next < own_leaf_; ++next)
    wake(next);
  return step_result::moved;
}

step_result domain_channel::spread_slice() {
  std::size_t number = next_slice();
  slice elements = elements_of(number);
  if (elements.size() == 0)
    return close();
  std::size_t at = elements.begin * call_->args.type->size;
  for (int member = leaf(own_leaf_).first; member < leaf(own_leaf_).end; ++member)
    copy_bytes(all()[member].out + at, total_ + at, elements.size() * call_->args.type->size);
  ++steps_done_;
  return step_result::moved;
}

} // namespace actors::detail
