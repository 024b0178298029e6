#pragma once

#include "protocol/position.hpp"
#include "transport/channel.hpp"
#include "transport/direct.hpp"
#include "transport/distance.hpp"
#include "transport/doorbell.hpp"
#include "transport/shared/board.hpp"

#include <exception>
#include <memory>

namespace actors::detail {

/// A member's channel on a `flat_board`.
///
/// A small input rides on the announcement, and each member computes its own output: one round. For
/// a larger one the announcement exposes the buffers, each member does its share of the work for
/// all, and a second round says that nobody is touching them any more.
class flat_channel final : public channel {
public:
  flat_channel(std::shared_ptr<flat_board> board, std::shared_ptr<const communicator_info> info,
               int rank, doorbells& bells);

  void begin(const call& made) override;
  step_result advance(effort allowed) override;
  bool shares_buffers() const override { return true; }

private:
  enum class stage : std::uint8_t { agreeing, working, closing };

  void publish(std::uint64_t fingerprint, std::uint64_t balance, std::size_t payload_bytes);

  /// `complete` once all members have published this round alike.
  step_result await_round();

  void prepare_gauging();
  void measure_distances();
  step_result work(effort allowed);
  void work_from_payloads();

  std::shared_ptr<flat_board> board_;
  std::shared_ptr<const communicator_info> info_;
  doorbells& bells_;
  int rank_;
  int size_;

  std::uint64_t round_ = 0;
  /// What this member published in this round. Reading it back would pull the line from a peer.
  std::uint64_t fingerprint_ = 0;
  std::uint64_t balance_ = 0;
  /// The members before this one are known to have published this round.
  int seen_ = 0;

  const call* call_ = nullptr;
  stage stage_ = stage::agreeing;
  bool rides_ = false;
  peer_buffers shown_{};
  std::size_t steps_done_ = 0;
  /// What has been sent since the distances were last measured.
  std::size_t ungauged_bytes_ = tuning::gauging_bytes;
  bool is_gauging_ = false;
  std::array<distance_gauge, tuning::most_flat_members> distances_;
  std::exception_ptr thrown_;
  std::vector<std::size_t> offsets_;
};

} // namespace actors::detail
