#pragma once

#include "collectives/collective_queue.hpp"
#include "collectives/history.hpp"
#include "collectives/job_context.hpp"
#include "collectives/transfer_matcher.hpp"
#include "gpu/device_call_order.hpp"
#include "transport/transport.hpp"

#include <list>
#include <map>
#include <unordered_set>

namespace actors::detail {

/// All that one rank has under way: its communicators, its pending calls and its history. It has no
/// lock and never waits; the engine sees to both.
class pending_calls final : private call_listener {
public:
  /// `job` must outlive it.
  pending_calls(int rank, job_context& job, std::unique_ptr<transport> wires);

  void join(collective_queue& queue);
  void leave(collective_queue& queue);

  /// Takes on a checked and signed call. On a broken communicator it is aborted at once.
  void admit(pending_call& made);

  /// Whether any call is not over.
  bool has_work() const { return open_calls_ != 0; }

  /// Polls every call once.
  pace advance(effort allowed);

  void accept(owned_packet arrived) { transport_->accept(std::move(arrived)); }
  void accept(device_news arrived);

  /// The rank has calls pending and is about to stop polling.
  void rest() { transport_->rest(); }

  const device_call_order& lane() const { return lane_; }
  std::vector<std::unique_ptr<device_queue>> take_retired_queues() { return lane_.take_retired(); }

  /// How the `shrink` on `shrink_communicator` came out, once it is complete.
  const shrink_result& shrink_result_of(communicator_id shrink_communicator) const;

  /// Holds back new calls until the next ruling.
  void freeze() { is_frozen_ = true; }
  void apply(const ruling& decision);

  /// Fails the rank, unless it has failed already, and tells the supervisor.
  void fail(failure why);

  /// Lets a rank go on once its failure has been judged.
  void clear_failure() { failure_.reset(); }

  const std::optional<failure>& failed() const { return failure_; }
  const std::shared_ptr<const verdict>& affected_by() const { return affected_by_; }
  call_serial last_serial() const { return last_serial_; }

  /// Whether the rank has stopped short in a declared protocol.
  bool owes_steps() const;

  /// All of a position but what the body is doing.
  position describe(std::size_t history_length) const;

  std::vector<pending_call*> posted_calls() const;

  /// Some call that is not over.
  const pending_call* any_open_call() const;

private:
  /// What remains of a dropped communicator for as long as another member has it. Nothing tells of
  /// members in other processes, so the latest such communicators are held on to.
  struct tombstone {
    std::weak_ptr<const communicator_info> info;
    membership last;
  };

  void on_complete(pending_call& done) override {
    if (done.device != nullptr) [[unlikely]]
      lane_.on_agreed(done);
    else
      end(done, pending_call::stage::complete);
  }

  void on_disagreement() override { job_.tell_supervisor(survey_request{}); }
  void on_fault(pending_call& spoiled, const std::exception_ptr& thrown) override;

  void post_in_turn(pending_call& made);
  void post(pending_call& made);
  pace advance_lane(pace result);
  void check_finite(pending_call& made);
  void complete_shrink(const shrink_result& outcome);
  void set_verdict(const std::shared_ptr<const verdict>& cause);
  void abort_call(pending_call& made, const std::shared_ptr<const verdict>& cause);
  void end(pending_call& made, pending_call::stage how);
  transfer_matcher& matcher_for(int peer);

  int rank_;
  job_context& job_;
  std::unique_ptr<transport> transport_;
  history history_;
  device_call_order lane_;

  std::unordered_set<collective_queue*> queues_;
  std::vector<tombstone> tombstones_;
  std::size_t tombstones_to_sweep_at_ = 0;
  std::list<std::shared_ptr<const communicator_info>> held_infos_;
  std::map<int, transfer_matcher> matchers_;
  /// Those with calls.
  std::vector<collective_queue*> busy_queues_;
  std::vector<transfer_matcher*> busy_matchers_;

  call_serial last_serial_ = 0;
  std::size_t open_calls_ = 0;
  bool is_frozen_ = false;
  std::vector<pending_call*> held_;
  std::map<communicator_id, std::shared_ptr<const verdict>> broken_;
  std::optional<failure> failure_;
  std::shared_ptr<const verdict> affected_by_;
  std::vector<std::shared_ptr<const verdict>> verdicts_;
  std::vector<shrink_result> shrink_results_;
};

/// What `thrown` says, for a report.
std::string message_of(const std::exception_ptr& thrown);

} // namespace actors::detail
