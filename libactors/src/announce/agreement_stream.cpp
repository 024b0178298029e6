#include "announce/agreement_stream.hpp"

#include "actors/operators.hpp"

namespace actors::detail {

namespace {

constexpr std::size_t most_children = 16;

} // namespace

agreement_stream::agreement_stream(std::shared_ptr<const communicator_info> info, int member)
    : info_(std::move(info)), member_(member) {
  const std::vector<int>& ranks = info_->ranks;
  if (!is_root())
    parent_ = {ranks[(member - 1) / most_children], info_->id};
  std::size_t first = member * most_children + 1;
  for (std::size_t at = first; at < std::min(first + most_children, ranks.size()); ++at)
    children_.push_back({{ranks[at], info_->id}});
}

void agreement_stream::rename(std::string_view name) {
  info_ = std::make_shared<communicator_info>(
      communicator_info{info_->id, std::string{name}, info_->ranks});
}

void agreement_stream::push(announcement& made) {
  outstanding_.push_back(&made);
  made.ticket = {info_->id, posted()};
}

bool agreement_stream::advance(links& wires) {
  bool was_disputed = is_disputed_;
  receive(wires);
  merge();
  send_down(wires);
  if (!is_root())
    send_up(wires);
  return is_disputed_ && !was_disputed;
}

void agreement_stream::receive(links& wires) {
  for (child& each : children_) {
    for (; std::optional<packet_view> arrived = wires.peek(each.way); wires.pop(each.way)) {
      each.confirmed = arrived->head.serial;
      for (std::size_t at = 0; at < arrived->payload.size(); at += sizeof(call_summary))
        each.waiting.push_back(load_element<call_summary>(&arrived->payload[at]));
    }
  }
  if (is_root())
    return;
  for (; std::optional<packet_view> arrived = wires.peek(parent_); wires.pop(parent_))
    agreed_ = arrived->head.serial;
}

void agreement_stream::merge() {
  std::uint64_t ready = is_disputed_ ? 0 : posted() - merged_;
  for (const child& each : children_)
    ready = std::min<std::uint64_t>(ready, each.waiting.size());
  for (; ready > 0; --ready) {
    call_summary total = outstanding_[merged_ - taken_]->summary();
    for (child& each : children_) {
      is_disputed_ = !total.merge(each.waiting.front()) || is_disputed_;
      each.waiting.pop_front();
    }
    is_disputed_ = is_disputed_ || (is_root() && !total.is_balanced());
    if (is_disputed_)
      return;
    if (is_root())
      ++agreed_;
    else
      unsent_.push_back(total);
    ++merged_;
  }
}

void agreement_stream::send_down(links& wires) {
  for (child& each : children_) {
    while (each.told != agreed_) {
      if (each.telling == each.told)
        each.telling = agreed_;
      if (!wires.try_send(each.way, {.serial = each.telling}, {}))
        break;
      each.told = each.telling;
    }
  }
}

void agreement_stream::send_up(links& wires) {
  std::size_t room = std::max<std::size_t>(1, wires.piece_bytes() / sizeof(call_summary));
  std::span<const call_summary> rest = unsent_;
  while (sending_ || !rest.empty() || confirmed() != confirmed_to_parent_) {
    packet next = sending_.value_or(packet{std::min(rest.size(), room), confirmed()});
    sending_ = next;
    if (!wires.try_send(parent_, {.serial = next.confirmed},
                        std::as_bytes(rest.first(next.summaries))))
      break;
    rest = rest.subspan(next.summaries);
    confirmed_to_parent_ = next.confirmed;
    sending_.reset();
  }
  unsent_.erase(unsent_.begin(), unsent_.end() - std::ssize(rest));
}

std::uint64_t agreement_stream::confirmed() const {
  std::uint64_t least = agreed_;
  for (const child& each : children_)
    least = std::min(least, each.confirmed);
  return least;
}

announcement* agreement_stream::take_agreed() {
  if (taken_ == agreed_)
    return nullptr;
  announcement* oldest = outstanding_.front();
  outstanding_.pop_front();
  ++taken_;
  return oldest;
}

announcement* agreement_stream::find(std::uint64_t sequence) const {
  return sequence > taken_ && sequence <= posted() ? outstanding_[sequence - taken_ - 1] : nullptr;
}

bool agreement_stream::is_quiet() const {
  return outstanding_.empty() && (is_root() ? confirmed() : confirmed_to_parent_) == posted();
}

membership agreement_stream::standing() const {
  return {.info = info_, .posted = posted(), .completed = taken_};
}

} // namespace actors::detail
