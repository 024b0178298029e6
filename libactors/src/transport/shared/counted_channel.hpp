#pragma once

#include "protocol/position.hpp"
#include "transport/channel.hpp"
#include "transport/direct.hpp"
#include "transport/doorbell.hpp"
#include "transport/shared/board.hpp"

#include <exception>
#include <memory>

namespace actors::detail {

/// A member's channel on a `counted_board`.
///
/// Every member exposes its buffers and counts itself in. The last to arrive checks the calls and
/// opens the work, in shares that any member with a core takes. A small call is one share, so the
/// last member does it all, and the others each run once and find their results waiting.
class counted_channel final : public channel {
public:
  counted_channel(std::shared_ptr<counted_board> board,
                  std::shared_ptr<const communicator_info> info, int rank, doorbells& bells,
                  int cores);

  void begin(const call& made) override;
  step_result advance(effort allowed) override;
  bool shares_buffers() const override { return true; }
  std::optional<int> last_arrival() const override;

private:
  all_peer_buffers all() const;
  std::uint64_t stage_of(counted_board::milestone reached) const { return 3 * round_ + reached; }

  step_result open_round();
  step_result take_share(effort allowed);
  void end_round(counted_board::milestone reached);

  /// Rings the members from `first` on, `count` of them at most.
  void ring(std::size_t first, std::size_t count);

  std::shared_ptr<counted_board> board_;
  std::shared_ptr<const communicator_info> info_;
  doorbells& bells_;
  int rank_;
  int size_;
  int cores_;

  std::uint64_t round_ = 0;
  const call* call_ = nullptr;
  bool is_last_ = false;
  std::exception_ptr thrown_;
  std::vector<std::size_t> offsets_;
};

} // namespace actors::detail
