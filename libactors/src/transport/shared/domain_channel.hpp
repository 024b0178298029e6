#pragma once

#include "protocol/position.hpp"
#include "transport/channel.hpp"
#include "transport/direct.hpp"
#include "transport/doorbell.hpp"
#include "transport/shared/domain_board.hpp"

#include <exception>

namespace actors::detail {

/// A member's channel on a `domain_board`.
///
/// As on a flat board, one round agrees and exposes the buffers, each member does its part, and a
/// second round says that nobody touches them any more. The parts keep cache lines in their
/// domains: a member fills its own output where it can, and a reduction goes slice by slice from
/// domain to domain, each adding its own members' inputs to the total. That is still the rank
/// order.
class domain_channel final : public channel {
public:
  domain_channel(std::shared_ptr<domain_board> board, std::shared_ptr<const communicator_info> info,
                 int rank, doorbells& bells);

  void begin(const call& made) override;
  step_result advance(effort allowed) override;
  bool shares_buffers() const override { return true; }
  std::optional<int> last_arrival() const override { return last_arrival_; }

private:
  enum class stage : std::uint8_t { agreeing, sharing, folding, spreading, closing };

  all_peer_buffers all() const;
  const domain_tree::node& leaf(std::size_t number) const;

  void arrive(std::uint64_t fingerprint, std::uint64_t balance);
  domain_board::summary summarize(const domain_tree::node& whole) const;
  step_result await_round();
  void wake_from(std::size_t first);

  void start_work();
  step_result take_share();
  step_result fold_slice();
  step_result spread_slice();
  step_result close();

  // Slices are dealt to the members of each leaf in turn.

  std::size_t next_slice() const;
  slice elements_of(std::size_t slice_number) const;
  int owner_in(std::size_t leaf_number, std::size_t slice_number) const;

  /// `complete` if the next step needs nothing more of other leaves, and `disagreed` if it will
  /// never get what it needs.
  step_result await_next_slice() const;

  std::shared_ptr<domain_board> board_;
  std::shared_ptr<const communicator_info> info_;
  doorbells& bells_;
  int rank_;
  int size_;
  std::size_t own_leaf_ = 0;

  std::uint64_t round_ = 0;
  const call* call_ = nullptr;
  stage stage_ = stage::agreeing;
  std::optional<int> last_arrival_;
  /// Where a reduction's running total is.
  std::byte* total_ = nullptr;
  std::size_t steps_done_ = 0;
  std::exception_ptr thrown_;
  std::vector<std::size_t> offsets_;
};

} // namespace actors::detail
