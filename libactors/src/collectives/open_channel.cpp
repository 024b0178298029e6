#include "collectives/open_channel.hpp"

#include "collectives/link_channel.hpp"
#include "transport/shared/lending_channel.hpp"

namespace actors::detail {

namespace {

/// The channel of a shrink communicator. Its call is for the supervisor to see and to complete.
class shrink_channel final : public channel {
public:
  shrink_channel(device_calls& gpu_calls, job_context& job) : gpu_calls_(gpu_calls), job_(job) {}

  void begin(const call& /*made*/) override {
    gpu_calls_.begin_shrink();
    job_.tell_supervisor(survey_request{});
  }

  step_result advance(effort /*allowed*/) override { return step_result::blocked; }

private:
  device_calls& gpu_calls_;
  job_context& job_;
};

} // namespace

std::unique_ptr<channel> open_channel(const collective_queue& queue, transport& wires,
                                      device_calls& gpu_calls, job_context& job) {
  const std::shared_ptr<const communicator_info>& info = queue.info();
  if (info->shrinks != 0)
    return std::make_unique<shrink_channel>(gpu_calls, job);
  if (std::unique_ptr<channel> own = wires.open_channel(info, queue.rank()))
    return own;
  std::unique_ptr<channel> board = wires.open_board(info, queue.rank());
  channel* rounds = board.get();
  auto linked = std::make_unique<link_channel>(
      wires, info,
      link_layout{info->ranks, queue.rank(), job.where, wires.piece_bytes(), job.keeps_rank_order},
      std::move(board));
  arena_view arenas = wires.arenas_with(info->ranks.front());
  if (rounds == nullptr || arenas.all.empty())
    return linked;
  return std::make_unique<lending_channel>(std::move(linked), *rounds, arenas, queue.rank(),
                                           static_cast<int>(info->ranks.size()));
}

} // namespace actors::detail
