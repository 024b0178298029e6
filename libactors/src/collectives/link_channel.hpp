#pragma once

#include "collectives/schedule.hpp"
#include "collectives/tree_agreement.hpp"

#include <memory>

namespace actors::detail {

/// A member's channel over any point-to-point links. It agrees on a board if it has one, or else by
/// tallies, and then follows the call's schedule. It never touches a peer's buffers.
class link_channel final : public channel, private packet_reader {
public:
  /// `board` may be null.
  link_channel(links& wires, std::shared_ptr<const communicator_info> info, link_layout layout,
               std::unique_ptr<channel> board);

  void begin(const call& made) override;
  step_result advance(effort allowed) override;
  std::optional<int> last_arrival() const override;

private:
  enum class stage : std::uint8_t { riding, agreeing, agreed };

  route route_to(int member) const { return {info_->ranks[member], info_->id}; }
  step_result carry_out(effort allowed);
  bool is_within(effort allowed) const;
  void plan();
  void send_ahead();
  bool try_step(const schedule_step& next);
  void apply(const schedule_step& next, const packet_view& input) const;
  bool read(const packet_view& packet) noexcept override;

  links& links_;
  std::shared_ptr<const communicator_info> info_;
  link_layout layout_;
  std::unique_ptr<channel> board_;
  tree_agreement agreement_;

  const call* call_ = nullptr;
  stage stage_ = stage::agreeing;
  /// What the board is given of a call that does not ride on it.
  call heading_;
  /// The board has been set up, which takes the first packets on the lane.
  bool is_board_ready_ = false;
  bool is_planned_ = false;
  schedule plan_;
  std::size_t steps_done_ = 0;
};

} // namespace actors::detail
