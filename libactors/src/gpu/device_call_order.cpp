#include "gpu/device_call_order.hpp"

#include "collectives/make_room.hpp"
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

std::unique_ptr<device_request> device_call_order::prepare(call_list calls, device_goal goal) {
  if (!has_nccl_)
    has_nccl_ = nccl_version() > 0;
  return prepare_device_call(
      *device_, calls, goal == device_goal::launched ? op_stage::launched : op_stage::finished);
}

// The parts of a group are announced together. A communicator announces its collectives one at a
// time, so those need not wait here for each other.
bool device_call_order::must_wait(const pending_call& made, std::size_t earlier) const {
  auto holds_up = [&](const pending_call* other) {
    return (made.device != nullptr && other->device != nullptr) || share_a_sequence(made, *other);
  };
  auto is_unordered = [&](const pending_call* other) {
    return other->device != made.device &&
           (is_transfer(made.made.args.what) || !share_a_sequence(made, *other));
  };
  return std::ranges::any_of(std::span{waiting_}.first(earlier), holds_up) ||
         (made.device != nullptr && std::ranges::any_of(announced_, is_unordered));
}

bool device_call_order::enter(pending_call& made) {
  for (auto* calls : {&waiting_, &announced_, &agreed_})
    make_room(*calls, calls_ + 1);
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
    whole.job->transfers.emplace_back(whole.transfers[index]).order = part.partner;
  }
  if (whole.is_spoiled)
    return;
  if (--whole.unagreed == 0) {
    awaited_group_ = nullptr;
    open_queue().submit(whole.job);
  } else if (!part.transfer.is_peer_in_group && !whole.aborted_by) {
    awaited_group_ = &whole;
  }
} catch (...) {
  device_call::of(part).is_spoiled = true;
  throw;
}

// A peer whose call is not in a group may wait for it before it makes the call that the rest of the
// group needs. Sending all that is matched so far keeps the jobs in the order of agreement,
// provided that no announcement is unread which came before one that has been read.
void device_call_order::on_idle() {
  device_call* whole = std::exchange(awaited_group_, nullptr);
  if (whole == nullptr)
    return;
  nccl_op& rest = *whole->job;
  bool was_spoiled = std::exchange(whole->is_spoiled, true);
  auto ahead = std::make_shared<nccl_op>();
  nccl_op& early = *ahead;
  early.what = rest.what;
  early.members = rest.members;
  early.rank = rest.rank;
  early.name = rest.name;
  early.transfers = std::exchange(rest.transfers, {});
  early.ready = std::exchange(rest.ready, {});
  open_queue().submit(ahead);
  whole->early = std::move(ahead);
  whole->is_spoiled = was_spoiled;
}

void device_call_order::on_aborted(pending_call& part,
                                   const std::shared_ptr<const verdict>& cause) {
  calls_ -= std::erase(announced_, &part);
  device_call::of(part).aborted_by = cause;
  if (awaited_group_ == part.device)
    awaited_group_ = nullptr;
}

pending_call* device_call_order::take_ended() {
  for (auto next = agreed_.begin(); next != agreed_.end(); ++next) {
    pending_call* part = *next;
    device_call& whole = device_call::of(*part);
    op_stage stage = whole.job->reached();
    if (stage == op_stage::abandoned && !whole.aborted_by)
      whole.aborted_by = verdict::in(whole.job->verdict);
    if (whole.is_spoiled && !whole.aborted_by)
      whole.aborted_by = aborted_by_;
    bool is_let_go = !whole.early || whole.early->reached() >= op_stage::finished;
    if (whole.aborted_by ? is_let_go : stage >= whole.goal) {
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

device_queue& device_call_order::open_queue() {
  if (queue_)
    return *queue_;
  device_hooks hooks{
      [this] { job_.bells[rank_].ring(); },
      [this](int to, gpu_message message) { job_.tell_rank(to, std::move(message)); },
      [this](std::string message, std::exception_ptr cause) {
        job_.tell_rank(rank_, gpu_failed{{std::move(message), std::move(cause)}});
      },
      [this] { return job_.is_in_long_phase(rank_); }};
  queue_ = make_device_queue(device_, rank_, device_limits::for_timeout(job_.timeout), hooks);
  if (aborted_by_)
    queue_->abort(exception_for(aborted_by_));
  return *queue_;
}

// A peer that is through with the shrink may already be starting NCCL again.
void device_call_order::deliver(gpu_message message) {
  if (is_shrinking_ && (std::holds_alternative<gpu_message::hello>(message.content) ||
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
