#pragma once

#include "transport/arena_view.hpp"
#include "transport/channel.hpp"
#include "transport/direct.hpp"
#include "transport/distance.hpp"

#include <array>
#include <memory>

namespace actors::detail {

/// A member's channel between the processes of one host, on which a large payload in their arenas
/// is copied once. It hands the calls for which that is impossible, or slower, to another channel.
///
/// The members lend their buffers in the round that agrees, and each fills its own output by
/// reading. One round then says that all have read, and a last one that none had left before that.
/// An `all_reduce` has a further round, between folding a share and reading the others' shares.
class lending_channel final : public channel {
public:
  /// `board` belongs to `other`, and carries the rounds of both.
  lending_channel(std::unique_ptr<channel> other, channel& board, arena_view arenas, int rank,
                  int size);

  void begin(const call& made) override;
  step_result advance(effort allowed) override;

private:
  /// All but `handed_on` are a round on the board, followed by the work that it allows.
  enum class stage : std::uint8_t { handed_on, lent, folded, read, confirmed };

  /// What a member says in each round.
  struct loan {
    /// Offsets in the arenas, of the buffers that others have to read.
    std::uint64_t in = 0;
    std::uint64_t out = 0;
    /// False if one of them lies elsewhere.
    bool is_lent = false;
    /// In its last call the member found its lender far. Streaming through the rings is then
    /// faster.
    bool is_far = false;
  };

  step_result hand_on();
  step_result begin_round(stage next);
  step_result accept_loans();

  /// Each returns whether there is a further step.
  bool read_step();
  bool collect_step();

  std::unique_ptr<channel> other_;
  channel& board_;
  arena_view arenas_;
  int rank_;
  int size_;
  distance_gauge lender_;

  const call* call_ = nullptr;
  stage stage_ = stage::handed_on;
  bool is_in_round_ = false;
  /// An `all_gather` of the loans, with the fingerprint of the call.
  call round_;
  loan own_;
  std::array<loan, tuning::most_flat_members> loans_;
  std::size_t steps_ = 0;
  std::size_t steps_done_ = 0;
};

} // namespace actors::detail
