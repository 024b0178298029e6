#pragma once

#include "collectives/schedule.hpp"
#include "transport/channel.hpp"
#include "transport/links.hpp"

#include <memory>

namespace actors::detail {

/// A member's channel over any point-to-point links: it agrees by ballots, then follows the call's
/// schedule. It never touches a peer's memory.
class link_channel final : public channel {
public:
  link_channel(links& wires, std::shared_ptr<const roster> group, int rank);

  void begin(const call& made) override;
  step_result advance(effort allowed) override;

private:
  /// What some members' calls have in common.
  struct ballot {
    std::uint64_t lowest_fingerprint;
    std::uint64_t highest_fingerprint;
    std::uint64_t balance;
  };

  struct vote {
    enum action : std::uint8_t { send, merge, adopt };

    action what;
    int member;
  };

  route route_to(int member) const { return {group_->ranks[member], group_->id}; }
  bool try_vote(const vote& next);
  bool try_step(const schedule_step& next);
  void apply(const schedule_step& next, const packet_view& input) const;

  links& links_;
  std::shared_ptr<const roster> group_;
  int rank_;
  std::vector<vote> votes_;

  const call* call_ = nullptr;
  ballot tally_{};
  std::size_t votes_done_ = 0;
  bool is_planned_ = false;
  schedule plan_;
  std::size_t steps_done_ = 0;
};

} // namespace actors::detail
