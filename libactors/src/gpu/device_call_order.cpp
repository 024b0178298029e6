#include "gpu/device_call_order.hpp"

#include "collectives/call_rules.hpp"
#include "collectives/make_room.hpp"
#include "gpu/launch_tally.hpp"
#include "gpu/nccl_library.hpp"
#include "protocol/verdict.hpp"

#include <algorithm>

namespace actors::detail {

namespace {

/// Whether the host keeps the two in order by itself.
bool share_a_sequence(const pending_call& a, const pending_call& b) {
  const call_args& first = a.made.args;
  const call_args& second = b.made.args;
  if (a.queue != b.queue || is_transfer(first.what) != is_transfer(second.what))
    return false;
  return !is_transfer(first.what) ||
         (first.what == second.what && first.peer == second.peer && first.tag == second.tag);
}

} // namespace

void device_call_order::check_memory(call& made, int rank) {
  check_placement(made, rank, *device_);
}

device_request_handle device_call_order::prepare(call_list calls, device_goal goal) {
  std::unique_lock lock{spares_mutex_};
  std::shared_ptr<device_op> op = ops_.take();
  if (spare_calls_.empty()) {
    make_room(spare_calls_, all_calls_.size() + 1);
    spare_calls_.push_back(&all_calls_.emplace_back(*this));
  }
  device_call& whole = *spare_calls_.back();
  spare_calls_.pop_back();
  lock.unlock();

  whole.op = std::move(op);
  device_request_handle handle{&whole};
  whole.goal = goal == device_goal::launched ? op_stage::launched : op_stage::finished;
  try {
    whole.describe(calls, *device_, capture_);
    if (!job_.allows_staging)
      require_nccl(*whole.op);
  } catch (const usage_error& problem) {
    refuse(calls.front().made, problem.what());
  }
  return handle;
}

void device_call_order::require_nccl(const device_op& op) {
  if (!has_nccl_)
    has_nccl_ = load_nccl() != nullptr;
  if (op.is_lacking_in_nccl())
    throw usage_error{what_nccl_lacks(*op.type, op.op) + ", and the option device_staging is off"};
}

void device_call_order::recycle(device_call& done) noexcept {
  std::scoped_lock lock{spares_mutex_};
  spare_calls_.push_back(&done);
}

// The parts of a group are announced together. A communicator announces its collectives one at a
// time, so those need not wait here for each other.
//
// A single send or receive may block in its launch until the other end has launched. If the next
// call were announced meanwhile, a peer could have both in one group, and wait for the second.
bool device_call_order::must_wait(const pending_call& made, std::size_t earlier) const {
  auto holds_up = [&](const pending_call* other) {
    return (made.device != nullptr && other->device != nullptr) || share_a_sequence(made, *other);
  };
  auto is_unordered = [&](const pending_call* other) {
    return other->device != made.device &&
           (is_transfer(made.made.args.what) || !share_a_sequence(made, *other));
  };
  auto is_launching_alone = [](const pending_call* other) {
    const device_call& whole = device_call::of(*other);
    return whole.transfers.size() == 1 && whole.op->reached() == op_stage::waiting;
  };
  return std::ranges::any_of(std::span{waiting_}.first(earlier), holds_up) ||
         (made.device != nullptr && (std::ranges::any_of(announced_, is_unordered) ||
                                     std::ranges::any_of(agreed_, is_launching_alone)));
}

bool device_call_order::enter(pending_call& made) {
  for (auto* calls : {&waiting_, &announced_, &agreed_})
    make_room(*calls, calls_ + 1);
  is_awaited_ &= made.device == nullptr;
  bool waits = must_wait(made, waiting_.size());
  if (waits || made.device != nullptr) {
    (waits ? waiting_ : announced_).push_back(&made);
    ++calls_;
  }
  return !waits;
}

// A call is held up only by a device call or by one that is itself held up, so if the first device
// call cannot go, neither can a later one.
pending_call* device_call_order::release() {
  bool has_passed_device_call = false;
  for (std::size_t at = 0; at < waiting_.size(); ++at) {
    pending_call* made = waiting_[at];
    if (made->device != nullptr && std::exchange(has_passed_device_call, true))
      continue;
    if (must_wait(*made, at))
      continue;
    waiting_.erase(waiting_.begin() + static_cast<std::ptrdiff_t>(at));
    if (made->device != nullptr)
      announced_.push_back(made);
    else
      --calls_;
    return made;
  }
  return nullptr;
}

void device_call_order::on_agreed(pending_call& part) try {
  std::erase(announced_, &part);
  agreed_.push_back(&part);
  device_call& whole = device_call::of(part);
  if (!whole.transfers.empty()) {
    auto index = std::ranges::find(whole.parts, &part) - whole.parts.begin();
    whole.op->transfers.emplace_back(whole.transfers[index]).order = part.partner;
  }
  if (whole.is_spoiled)
    return;
  if (--whole.unagreed == 0) {
    open_group_ = nullptr;
    is_group_awaited_ = false;
    held_up_.clear();
    submit(whole);
  } else if (!whole.aborted_by) {
    open_group_ = &whole;
    is_group_awaited_ |= !part.transfer.is_peer_in_group;
  }
} catch (...) {
  device_call::of(part).is_spoiled = true;
  throw;
}

// What an op holds is charged to a budget, so its end is wanted at once too.
void device_call_order::submit(device_call& whole) {
  using enum device_queue::launcher_of;
  device_queue& queue = open_queue();
  bool is_end_wanted = (is_awaited_ && whole.goal == op_stage::finished) ||
                       !whole.op->held.empty() || whole.op->scratch.size() > 0;
  whole.is_claimed = queue.submit(whole.op, may_claim(whole) ? caller : launch_thread) == caller;
  whole.queue = &queue;
  if (is_end_wanted)
    queue.hurry();
}

// A claimed call is over at once, and would let a later one be announced before its launch.
bool device_call_order::may_claim(const device_call& whole) const {
  return whole.is_attended && whole.is_whole_request &&
         (whole.transfers.size() != 1 || waiting_.empty());
}

void device_call_order::on_wait() {
  is_awaited_ = true;
  if (queue_ && std::ranges::any_of(agreed_, [](const pending_call* each) {
        return device_call::of(*each).goal == op_stage::finished;
      }))
    queue_->hurry();
}

bool device_call_order::is_drained() const {
  if (queue_)
    queue_->hurry();
  return !queue_ || queue_->is_idle();
}

// A queue stages one op at a time.
pace device_call_order::advance(links& wires, effort allowed) {
  const device_op* staged = nullptr;
  for (const pending_call* part :
       job_.where.spans_processes() ? agreed_ : std::span<pending_call*>{})
    for (const device_op* op :
         {device_call::of(*part).early.get(), device_call::of(*part).op.get()})
      if (op != nullptr && op->is_staged && op->reached() == op_stage::waiting)
        staged = op;
  if (staged == nullptr || !queue_)
    return pace::idle;
  if (allowed == effort::brief)
    return pace::deferred;
  pace result = pace::idle;
  for (int peer : *staged->members) {
    if (job_.where.is_own(peer))
      continue;
    if (route_.send(wires, peer))
      result = pace::moved;
    if (std::optional<gpu_message> arrived = staging_route::receive(wires, peer)) {
      queue_->deliver(std::move(*arrived));
      result = pace::moved;
    }
  }
  return result;
}

// Pairs with links of their own take turns within an op, which is safe only while all groups that
// meet other groups stay whole.
bool device_call_order::holds_up_a_group(const device_call& whole) const {
  const device_op& op = *whole.op;
  auto is_held_up = [&](const device_transfer& one) {
    return held_up_.contains((*op.members)[one.peer]);
  };
  auto has_one_peer = [&] {
    return std::ranges::count(whole.transfers, whole.transfers[0].peer, &device_transfer::peer) ==
           std::ssize(whole.transfers);
  };
  return std::ranges::any_of(op.transfers, is_held_up) &&
         (has_one_peer() || (queue_ && queue_->has_link(*op.members)));
}

// A peer whose call is not in a group may wait for it before it makes the call that the rest of the
// group needs. Sending all that is matched so far keeps the ops in the order of agreement,
// provided that no announcement is unread which came before one that has been read.
void device_call_order::on_idle() {
  if (open_group_ == nullptr || !(is_group_awaited_ || holds_up_a_group(*open_group_)))
    return;
  device_call* whole = std::exchange(open_group_, nullptr);
  is_group_awaited_ = false;
  device_op& rest = *whole->op;
  bool was_spoiled = std::exchange(whole->is_spoiled, true);
  auto ahead = std::make_shared<device_op>();
  device_op& early = *ahead;
  static_cast<op_arguments&>(early) = rest;
  early.graph = rest.graph;
  early.members = rest.members;
  early.name = rest.name;
  early.transfers = std::exchange(rest.transfers, {});
  early.followed = std::exchange(rest.followed, {});
  early.ready = std::exchange(rest.ready, {});
  open_queue().submit(ahead);
  whole->early = std::move(ahead);
  whole->is_spoiled = was_spoiled;
}

void device_call_order::on_aborted(pending_call& part,
                                   const std::shared_ptr<const verdict>& cause) {
  calls_ -= std::erase(announced_, &part);
  device_call::of(part).aborted_by = cause;
  if (open_group_ == part.device) {
    open_group_ = nullptr;
    is_group_awaited_ = false;
  }
}

pending_call* device_call_order::take_ended() {
  for (auto next = agreed_.begin(); next != agreed_.end(); ++next) {
    pending_call* part = *next;
    device_call& whole = device_call::of(*part);
    op_stage stage = whole.op->reached();
    if (stage == op_stage::abandoned && !whole.aborted_by)
      whole.aborted_by = verdict::in(whole.op->verdict);
    if (whole.is_spoiled && !whole.aborted_by)
      whole.aborted_by = aborted_by_;
    bool is_let_go = !whole.early || whole.early->reached() >=
                                         (whole.graph ? op_stage::launched : op_stage::finished);
    if (whole.aborted_by ? is_let_go : whole.is_claimed || stage >= whole.goal) {
      part->aborted_by = whole.aborted_by;
      agreed_.erase(next);
      --calls_;
      return part;
    }
  }
  return nullptr;
}

const pending_call* device_call_order::any_unlisted() const {
  if (!agreed_.empty())
    return agreed_.front();
  return waiting_.empty() ? nullptr : waiting_.front();
}

// A call that is held back is not in the position, since no peer can see it. Whoever waits for it
// waits for the calls that hold it up. And once those are agreed the rank posts more by itself,
// whatever its body waits for, so that is one more way for it to move.
void device_call_order::amend(position& where) const {
  if (waiting_.empty() || where.awaited.empty())
    return;
  std::vector<call_serial> holders;
  holders.reserve(announced_.size());
  for (const pending_call* each : announced_)
    holders.push_back(each->serial);
  for (std::vector<call_serial>& serials : where.awaited)
    if (std::ranges::find_first_of(serials, waiting_, {}, {}, &pending_call::serial) !=
        serials.end())
      serials.insert(serials.end(), holders.begin(), holders.end());
  where.awaited.push_back(std::move(holders));
}

device_hooks device_call_order::make_hooks() {
  device_hooks hooks;
  hooks.wake = [this] { job_.bells[rank_].ring(); };
  hooks.post = [this](int to, gpu_message message) {
    auto* piece = std::get_if<gpu_message::chunk>(&message.content);
    if (piece == nullptr || job_.where.is_own(to)) {
      job_.tell_rank(to, std::move(message));
      return;
    }
    route_.post(to, std::move(*piece));
    job_.bells[rank_].ring();
  };
  hooks.fail = [this](std::string message, std::exception_ptr cause) {
    job_.tell_rank(rank_, gpu_failed{{std::move(message), std::move(cause)}});
  };
  hooks.is_in_long_phase = [this] { return job_.is_in_long_phase(rank_); };
  hooks.join_tally = [this](const gpu_message::welcome& link) -> std::shared_ptr<launch_tally> {
    std::vector<int> own;
    for (int member = 0; member < std::ssize(link.members); ++member)
      if (job_.where.is_own(link.members[member]))
        own.push_back(member);
    if (own.size() == 1)
      return nullptr;
    return job_.launch_tallies.join(link.link, own.size(),
                                    [&] { return std::make_shared<launch_tally>(own); });
  };
  hooks.warn_of_staging = [this](const std::string& reason) {
    if (!job_.has_warned_of_staging.exchange(true))
      job_.warn("calls on device memory are staged through the host, which is slow, because " +
                reason + ". Turn the option device_staging off to make this an error.");
  };
  return hooks;
}

device_queue& device_call_order::open_queue() {
  if (queue_)
    return *queue_;
  queue_ = std::make_unique<device_queue>(queue_setup{
      device_, rank_, device_limits::for_timeout(job_.timeout), job_.allows_staging, make_hooks()});
  if (aborted_by_)
    queue_->abort(exception_for(aborted_by_));
  return *queue_;
}

// A peer that is through with the shrink may already be starting NCCL again.
void device_call_order::deliver(gpu_message message) {
  if (std::holds_alternative<gpu_message::held_up>(message.content))
    held_up_.insert(message.from);
  else if (is_shrinking_ && (std::holds_alternative<gpu_message::hello>(message.content) ||
                             std::holds_alternative<gpu_message::welcome>(message.content)))
    early_messages_.push_back(std::move(message));
  else
    open_queue().deliver(std::move(message));
}

void device_call_order::end_shrink(const std::shared_ptr<const verdict>& recovered) {
  if (recovered) {
    abort(recovered);
    if (queue_) {
      queue_->close();
      retired_.push_back(std::move(queue_));
    }
    aborted_by_.reset();
    device_->resume();
  }
  is_shrinking_ = false;
  for (gpu_message& each : std::exchange(early_messages_, {}))
    deliver(std::move(each));
}

std::shared_ptr<void> device_call_order::take_retired() {
  return std::make_shared<decltype(retired_)>(std::move(retired_));
}

void device_call_order::abort(const std::shared_ptr<const verdict>& cause) {
  if (aborted_by_)
    return;
  aborted_by_ = cause;
  if (queue_)
    queue_->abort(exception_for(cause));
  else if (device_->has_gpu())
    device_->interrupt(exception_for(cause), aftermath::intact,
                       device_limits::for_timeout(job_.timeout).teardown);
}

std::shared_ptr<const verdict> device_call_order::stopped_by() const {
  return queue_ ? verdict::in(queue_->verdict()) : aborted_by_;
}

// NCCL ends cleanly only if all ranks take part, and no actor is left to carry word of an abort.
void device_call_order::close_together(std::span<device_call_order* const> all) {
  std::exception_ptr verdict;
  for (const device_call_order* each : all)
    if (each->queue_ && !verdict)
      verdict = each->queue_->verdict();
  for (device_call_order* each : all) {
    if (each->queue_ && verdict)
      each->queue_->abort(verdict);
    if (each->queue_)
      each->queue_->close();
  }
  for (device_call_order* each : all)
    if (each->queue_)
      each->queue_->join();
}

} // namespace actors::detail
