#include "collectives/history.hpp"

#include "collectives/collective_queue.hpp"

#include <algorithm>

namespace actors::detail {

[[gnu::noinline]] history::entry& history::prepare_entry(const call& made) {
  if (ring_.size() < capacity_)
    ring_.emplace_back();
  if (stacks_.empty())
    is_full_and_plain_ = ring_.size() == capacity_;
  else
    stacks_[next_] = made.stack;
  return ring_[next_];
}

void history::record(const pending_call& made) {
  entry& kept = is_full_and_plain_ ? ring_[next_] : prepare_entry(made.made);
  next_ = next_ + 1 == capacity_ ? 0 : next_ + 1;

  const call_args& args = made.made.args;
  kept.communicator = made.queue->info()->id;
  kept.sequence = made.sequence;
  kept.count = made.made.count;
  kept.type = args.type;
  kept.site = made.made.site;
  kept.peer = args.peer;
  kept.tag = args.tag;
  kept.what = args.what;
  kept.shape = args.shape;
  kept.on_device = made.made.on_device;
  kept.op = args.op.user == nullptr ? std::optional{args.op.builtin} : std::nullopt;

  std::string_view label = made.made.label;
  kept.label_length = 0;
  if (label.empty())
    return;
  char* end = kept.label.data();
  if (label.size() > label_room) {
    constexpr std::size_t half = (label_room - 3) / 2;
    end = std::copy_n("...", 3, std::copy_n(label.begin(), half, end));
    label.remove_prefix(label.size() - half);
  }
  kept.label_length =
      static_cast<std::uint8_t>(std::ranges::copy(label, end).out - kept.label.data());
}

std::vector<past_call> history::latest(std::size_t most) const {
  std::vector<past_call> calls;
  for (std::size_t age = std::min(most, ring_.size()); age > 0; --age) {
    std::size_t index = (next_ + ring_.size() - age) % ring_.size();
    const entry& kept = ring_[index];
    call made{.args = {.what = kept.what, .peer = kept.peer, .tag = kept.tag, .type = kept.type},
              .label = {kept.label.data(), kept.label_length},
              .site = kept.site,
              .count = kept.count,
              .stack = stacks_.empty() ? nullptr : stacks_[index]};
    call_record record = record_of(made);
    if (!record.is_encoded)
      record.shape = kept.shape;
    record.on_device = kept.on_device;
    if (is_reduction(kept.what))
      record.op = kept.op ? op_name(*kept.op) : "user_op";
    calls.push_back({kept.communicator, {}, kept.sequence, std::move(record)});
  }
  return calls;
}

} // namespace actors::detail
