#pragma once

#include "collectives/job_context.hpp"
#include "gpu/device_call.hpp"
#include "gpu/staging_route.hpp"

#include <vector>

namespace actors::detail {

/// Keeps one rank's device calls in order, and hands them to its queue once they are agreed.
///
/// A rank's calls run one after another, so all ranks need it in an order that is consistent
/// across communicators. They get that by announcing a device call only once their earlier ones are
/// agreed: the time of agreement then orders all calls. Ranks that disagree on the order wait for
/// each other on the host, where the supervisor sees the cycle.
class device_call_order final : public device_calls {
public:
  /// `job` must outlive it.
  device_call_order(int rank, job_context& job, std::shared_ptr<device_state> device)
      : rank_(rank), job_(job), device_(std::move(device)) {}

  void check_memory(call& made, int rank) override;
  device_request_handle prepare(call_list calls, device_goal goal) override;
  bool enter(pending_call& made) override;
  pending_call* release() override;
  void on_agreed(pending_call& part) override;
  void on_aborted(pending_call& part, const std::shared_ptr<const verdict>& cause) override;
  void on_idle() override;
  void on_wait() override;
  pace advance(links& wires, effort allowed) override;
  pending_call* take_ended() override;
  const pending_call* any_unlisted() const override;
  void amend(position& where) const override;
  void deliver(gpu_message message) override;
  void begin_shrink() override { is_shrinking_ = true; }
  void end_shrink(const std::shared_ptr<const verdict>& recovered) override;
  std::shared_ptr<void> take_retired() override;
  void abort(const std::shared_ptr<const verdict>& cause) override;
  std::shared_ptr<const verdict> stopped_by() const override;
  bool is_drained() const override;

  /// For the body: later calls go into `graph`, or run again if it is null.
  void capture_into(std::shared_ptr<captured_graph> graph) { capture_ = std::move(graph); }

  /// Under the lock: whether the caller of `whole` is free to launch it.
  bool may_claim(const device_call& whole) const;

  /// Takes back a call that is over.
  void recycle(device_call& done) noexcept;

  /// Ends NCCL for `all` the ranks of a process, once nothing else runs.
  static void close_together(std::span<device_call_order* const> all);

private:
  bool must_wait(const pending_call& made, std::size_t earlier) const;
  void require_nccl(const device_op& op);
  bool holds_up_a_group(const device_call& whole) const;
  void submit(device_call& whole);
  device_queue& open_queue();
  device_hooks make_hooks();

  int rank_;
  job_context& job_;
  std::shared_ptr<device_state> device_;
  std::shared_ptr<const verdict> aborted_by_;

  // The body uses these without the engine's lock.
  bool has_nccl_ = false;
  std::shared_ptr<captured_graph> capture_;
  std::mutex spares_mutex_;
  std::deque<device_call> all_calls_;
  std::vector<device_call*> spare_calls_;
  op_recycler ops_;

  /// Each in the order of posting. Host calls wait too, where they must follow a device call.
  std::vector<pending_call*> waiting_;
  std::vector<pending_call*> announced_;
  std::vector<pending_call*> agreed_;
  /// The group that is matched in part, and whether a peer that is in no group waits for a part.
  device_call* open_group_ = nullptr;
  bool is_group_awaited_ = false;
  /// The peers that have said that they are held up, since this rank last submitted a whole call.
  std::set<int> held_up_;
  /// Whether the body has waited since it made its last device call.
  bool is_awaited_ = false;
  staging_route route_;
  std::unique_ptr<device_queue> queue_;
  bool is_shrinking_ = false;
  std::vector<gpu_message> early_messages_;
  std::vector<std::unique_ptr<device_queue>> retired_;
};

} // namespace actors::detail
