#pragma once

#include "supervision/conclusion_agreement.hpp"
#include "supervision/lead_supervisor.hpp"
#include "supervision/overlay.hpp"

namespace actors::detail {

/// The state and the handlers of a supervisor actor, free of CAF, threads and clocks. It starts its
/// process's ranks, passes messages between them and the leader, and is that leader whenever its
/// `overlay` says so.
class supervisor {
public:
  /// `predecessors` counts the supervisors that have died in this process. The references must
  /// outlive it.
  supervisor(const supervision_settings& job, const placement& where, supervisor_port& port,
             int predecessors = 0);
  supervisor(const supervisor&) = delete;
  supervisor& operator=(const supervisor&) = delete;

  /// `from` is the process that `message` comes from, which may be this one.
  void receive(int from, supervisor_message message);

private:
  void dispatch(int from, supervisor_message message);
  void on(int from, const run_body& order);
  void on(int from, body_ended news);
  void on(int from, query_position order);
  void on(int from, freeze order);
  void on(int from, apply_ruling order);
  void on(int from, cancel_job order);
  void on(int from, link_news news);
  void on(int from, const wait_report& report);
  void on(int from, const give_up& order);
  void on(int from, status_reply reply);

  /// Takes any other message, all of which are for the leader.
  template <class News>
  void on(int from, News news) {
    pass_up(from, std::move(news));
  }

  template <class News>
  void pass_up(int from, News news);
  void send(int process, peer_message message);

  overlay::handlers make_handlers();
  lead_supervisor& lead();
  void on_conclusion(int from, const body_concluded& reached);
  void on_loss(const process_lost& notice);
  void on_term();
  void write_off(const shrink_result& outcome);
  void end_if_done();

  const supervision_settings& settings_;
  const placement& where_;
  supervisor_port& port_;
  std::uint64_t author_;
  overlay overlay_;
  conclusion_agreement agreement_;
  /// It is made when this process first leads, since its size is that of the job.
  std::unique_ptr<lead_supervisor> lead_;
  std::vector<process_lost> losses_;
  bool is_excluded_ = false;
  /// The ranks that the job has recovered without.
  std::set<int> unneeded_;

  /// The number of this process's latest body, and of the latest that `lead_` has had.
  std::uint64_t body_ = 0;
  std::uint64_t led_body_ = 0;
  std::string_view request_;
  bool is_running_ = false;
  /// What a new leader has to be told again. The first is by rank.
  std::map<int, body_ended> ended_;
  std::set<int> frozen_;
  bool is_cancelled_ = false;
};

} // namespace actors::detail
