#include "collectives/link_channel.hpp"

#include "reduce/reducer.hpp"
#include "transport/distance.hpp"
#include "transport/slices.hpp"
#include "transport/tuning.hpp"

namespace actors::detail {

link_channel::link_channel(links& wires, std::shared_ptr<const communicator_info> info,
                           link_layout layout, std::unique_ptr<channel> board)
    : links_(wires), info_(std::move(info)), layout_(std::move(layout)), board_(std::move(board)),
      agreement_(wires, *info_, layout_) {}

void link_channel::begin(const call& made) {
  call_ = &made;
  is_planned_ = false;
  stage_ = board_ && rides(made, layout_.size, tuning::segment_payload(layout_.size))
               ? stage::riding
               : stage::agreeing;
  if (stage_ == stage::riding) {
    board_->begin(made);
  } else if (board_) {
    heading_.fingerprint = made.fingerprint;
    heading_.balance = made.balance;
    board_->begin(heading_);
  } else {
    agreement_.begin(made);
  }
}

step_result link_channel::advance(effort allowed) {
  if (stage_ == stage::riding)
    return board_->advance(allowed);
  if (stage_ == stage::agreeing) {
    if (is_board_ready_ && !is_planned_ && is_within(allowed))
      send_ahead();
    step_result result = board_ ? board_->advance(allowed) : agreement_.advance();
    if (result != step_result::complete)
      return result;
    stage_ = stage::agreed;
    is_board_ready_ = board_ != nullptr;
  }
  return carry_out(allowed);
}

std::optional<int> link_channel::last_arrival() const {
  return stage_ == stage::agreed && !board_ ? std::optional{agreement_.last_arrival()}
                                            : std::nullopt;
}

bool link_channel::is_within(effort allowed) const {
  const call_args& args = call_->args;
  return allowed == effort::full || (args.op.user == nullptr && args.shape != extent::any &&
                                     args.in.size() + args.out.size() <= tuning::brief_bytes);
}

void link_channel::plan() {
  if (std::exchange(is_planned_, true))
    return;
  plan_collective(*call_, layout_, plan_);
  steps_done_ = 0;
}

// The first pieces travel while the members agree. They only lie in the links until then, and if
// the members disagree nobody reads that lane again.
void link_channel::send_ahead() {
  plan();
  std::size_t end = std::min(plan_.steps.size(), tuning::window_on_a_host * (layout_.size - 1));
  while (steps_done_ < end && plan_.steps[steps_done_].what == schedule_step::send &&
         try_step(plan_.steps[steps_done_]))
    ++steps_done_;
}

step_result link_channel::carry_out(effort allowed) {
  if (!is_within(allowed))
    return step_result::deferred;
  if (agreement_.has_carried()) {
    agreement_.deliver();
    return step_result::complete;
  }
  plan();
  std::size_t before = steps_done_;
  for (std::size_t bytes = 0; steps_done_ < plan_.steps.size(); ++steps_done_) {
    const schedule_step& next = plan_.steps[steps_done_];
    if (bytes >= tuning::step_bytes || !try_step(next))
      return steps_done_ > before ? step_result::moved : step_result::blocked;
    bytes += next.bytes != 0 ? next.bytes : tuning::step_bytes;
  }
  if (!plan_.finds_lengths)
    return step_result::complete;
  plan_with_lengths(*call_, layout_, plan_);
  steps_done_ = 0;
  return step_result::moved;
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
  if (call_->args.op.user == nullptr && next.what != schedule_step::fill_parcel)
    return links_.try_read(route_to(next.source), *this);
  std::optional<packet_view> arrived = links_.peek(route_to(next.source));
  if (!arrived)
    return false;
  apply(next, *arrived);
  links_.pop(route_to(next.source));
  return true;
}

bool link_channel::read(const packet_view& packet) noexcept {
  apply(plan_.steps[steps_done_], packet);
  return true;
}

void link_channel::apply(const schedule_step& next, const packet_view& input) const {
  const call_args& args = call_->args;
  if (next.what == schedule_step::copy) {
    copy_payload(next.to, input.payload.data(), next.bytes, outgrows_caches(args.out.size()));
  } else if (next.what == schedule_step::fill_parcel && input.moved.first != nullptr) {
    swap_parcels(args.parcels, next.parcel, input.moved, 0);
  } else if (next.what == schedule_step::fill_parcel) {
    fill_parcel(args.parcels, next.parcel, input.payload);
  } else {
    bool is_total = next.what == schedule_step::add_total;
    reducer op{is_total ? op_for_totals(args.op) : args.op, *args.type, layout_.size};
    std::size_t count = next.bytes / op.element_size();
    if (next.what == schedule_step::start)
      op.start(next.to, input.payload.data(), count);
    else if (next.what == schedule_step::add || is_total)
      op.add(next.to, next.so_far, input.payload.data(), count);
    else if (next.what == schedule_step::pair)
      op.pair(next.to, next.so_far, input.payload.data(), count);
    else if (next.what == schedule_step::reversed_pair)
      op.pair(next.to, input.payload.data(), next.so_far, count);
    else if (next.what == schedule_step::finish)
      op.finish(next.to, count);
    else
      op.identity(next.to, count);
  }
}

} // namespace actors::detail
