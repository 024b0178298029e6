#include "transport/shared/segment_board.hpp"

#include "actors/operators.hpp"
#include "reduce/copy.hpp"

#include <bit>
#include <new>

namespace actors::detail {

host_segment::board_part& part_store::at(int place, std::size_t index) const {
  return *std::launder(reinterpret_cast<host_segment::board_part*>(segment_.part_of(place, index)));
}

std::size_t part_store::take(std::size_t room) {
  auto free = std::ranges::find_if(retired_, [&](const retiree& each) {
    return std::cmp_equal(own_[each.index]->leavers.load(std::memory_order_acquire), each.readers);
  });
  std::size_t index = free != retired_.end() ? free->index : own_.size();
  if (free != retired_.end()) {
    retired_.erase(free);
  } else {
    // A part is retired in a destructor, which must not allocate.
    retired_.reserve(std::bit_ceil(index + 1));
    own_.push_back(&at(place_, index));
  }
  flat_board::clear_row((new (own_[index]) host_segment::board_part)->slots.data(), room);
  return index;
}

segment_board::segment_board(links& wires, part_store& parts, const placement& where,
                             std::shared_ptr<const communicator_info> info, int rank,
                             doorbells& bells)
    : links_(wires), parts_(parts), where_(where), info_(std::move(info)), rank_(rank),
      bells_(bells) {}

segment_board::~segment_board() {
  for (int member = 0; member < heard_; ++member)
    if (member != rank_)
      known_[member]->leavers.fetch_add(1, std::memory_order_release);
  if (own_index_)
    parts_.retire(*own_index_, static_cast<int>(info_->ranks.size()) - 1);
}

void segment_board::begin(const call& made) {
  if (board_) [[likely]]
    board_->begin(made);
  else
    first_call_ = &made;
}

step_result segment_board::advance(effort allowed) {
  return board_ ? board_->advance(allowed) : assemble();
}

step_result segment_board::assemble() {
  auto size = static_cast<int>(info_->ranks.size());
  std::size_t room = tuning::segment_payload(size);
  std::size_t own = own_index_ ? *own_index_ : own_index_.emplace(parts_.take(room));
  auto route_to = [&](int member) { return route{info_->ranks[member], info_->id}; };
  for (; told_ < size; ++told_)
    if (told_ != rank_ && !links_.try_send(route_to(told_), {}, std::as_bytes(std::span{&own, 1})))
      return step_result::blocked;
  for (; heard_ < size; ++heard_) {
    std::size_t index = own;
    if (heard_ != rank_) {
      std::optional<packet_view> arrived = links_.peek(route_to(heard_));
      if (!arrived)
        return step_result::blocked;
      index = load_element<std::size_t>(arrived->payload.data());
      links_.pop(route_to(heard_));
    }
    known_[heard_] = &parts_.at(where_.place_of(info_->ranks[heard_]), index);
  }
  flat_board::rows rows{};
  for (int member = 0; member < size; ++member)
    rows[member] = known_[member]->slots.data();
  board_.emplace(std::make_shared<flat_board>(rows, room), info_, rank_, bells_)
      .begin(*first_call_);
  return step_result::moved;
}

} // namespace actors::detail
