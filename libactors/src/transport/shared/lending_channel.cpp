#include "transport/shared/lending_channel.hpp"

namespace actors::detail {

namespace {

// A scan in place would overwrite what others have yet to read. And a lender that leaves may reuse
// its buffer, so a user's operator must not be given what is there.
bool can_be_lent(const call& made) {
  return made.args.shape == extent::fixed && made.part_bytes() >= tuning::lending_bytes &&
         !is_bare(made.args.what) && !is_scan(made.args.what) && made.args.op.user == nullptr;
}

} // namespace

lending_channel::lending_channel(std::unique_ptr<channel> other, channel& board, arena_view arenas,
                                 int rank, int size)
    : other_(std::move(other)), board_(board), arenas_(arenas), rank_(rank), size_(size) {
  round_.count = sizeof(loan);
  round_.args = {.what = operation::all_gather,
                 .type = &type_of<std::uint8_t>,
                 .in = std::as_bytes(std::span{&own_, 1}),
                 .out = std::as_writable_bytes(std::span{loans_}.first(size))};
}

// Members whose calls agree choose alike. Others meet on the board whatever they choose.
void lending_channel::begin(const call& made) {
  call_ = &made;
  if (!can_be_lent(made)) {
    hand_on();
    return;
  }
  const call_args& args = made.args;
  std::optional<std::uint64_t> in = args.in.empty() ? 0 : arenas_.offset_of(args.in.data());
  std::optional<std::uint64_t> out =
      args.what != operation::all_reduce ? 0 : arenas_.offset_of(args.out.data());
  own_ = {in.value_or(0), out.value_or(0), in && out, own_.is_far};
  round_.fingerprint = made.fingerprint;
  steps_ = (args.in.size() + args.out.size()) / tuning::step_bytes + 1;
  begin_round(stage::lent);
}

step_result lending_channel::hand_on() {
  stage_ = stage::handed_on;
  other_->begin(*call_);
  return step_result::moved;
}

step_result lending_channel::begin_round(stage next) {
  stage_ = next;
  is_in_round_ = true;
  steps_done_ = 0;
  board_.begin(round_);
  return step_result::moved;
}

step_result lending_channel::advance(effort allowed) {
  if (stage_ == stage::handed_on)
    return other_->advance(allowed);
  if (is_in_round_) {
    step_result result = board_.advance(allowed);
    if (result != step_result::complete || stage_ == stage::confirmed)
      return result;
    is_in_round_ = false;
    if (stage_ == stage::read)
      return begin_round(stage::confirmed);
    return stage_ == stage::lent ? accept_loans() : step_result::moved;
  }
  if (allowed == effort::brief)
    return step_result::deferred;
  if (stage_ == stage::lent ? read_step() : collect_step())
    return step_result::moved;
  bool has_only_a_share = stage_ == stage::lent && call_->args.what == operation::all_reduce;
  return begin_round(has_only_a_share ? stage::folded : stage::read);
}

step_result lending_channel::accept_loans() {
  std::span<const loan> all = std::span{loans_}.first(size_);
  if (!std::ranges::all_of(all, &loan::is_lent))
    return hand_on();
  const call_args& args = call_->args;
  bool is_from_root = args.what == operation::broadcast || args.what == operation::scatter;
  int lender = is_from_root ? args.peer : (rank_ + 1) % size_;
  own_.is_far =
      lender != rank_ && !args.out.empty() && lender_.is_far_from(arenas_.at(all[lender].in));
  return std::ranges::any_of(all, &loan::is_far) ? hand_on() : step_result::moved;
}

bool lending_channel::read_step() {
  const call_args& args = call_->args;
  if (args.out.empty())
    return false;
  std::array<peer_buffers, tuning::most_flat_members> shown{};
  for (int member = 0; member < size_; ++member)
    shown[member].in = arenas_.at(loans_[member].in);
  shown[rank_].out = args.out.data();
  share next = args.what == operation::all_reduce
                   ? share{rank_ * steps_ + steps_done_, size_ * steps_}
                   : share{steps_done_, steps_};
  perform_own(*call_, rank_, {shown.data(), sizeof(peer_buffers), size_}, next);
  return ++steps_done_ < steps_;
}

bool lending_channel::collect_step() {
  std::size_t element = call_->args.type->size;
  for (int member = 0; member < size_; ++member) {
    slice folded =
        element_slice(*call_, call_->count, {member * steps_ + steps_done_, size_ * steps_});
    if (member != rank_)
      copy_bytes(call_->args.out.data() + folded.begin * element,
                 arenas_.at(loans_[member].out) + folded.begin * element, folded.size() * element);
  }
  return ++steps_done_ < steps_;
}

} // namespace actors::detail
