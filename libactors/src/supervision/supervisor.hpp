#pragma once

#include "cluster/cluster.hpp"
#include "supervision/lead_supervisor.hpp"

#include <future>

namespace actors::detail {

/// What comes from another process, or is noticed of it.
struct peer_event {
  /// Negative for one that is not part of the job.
  int process = -1;
  connection_event event;
};

/// From `actors status`, in this process.
struct status_request {
  std::shared_ptr<std::promise<std::string>> reply;
};

/// The network cannot carry payloads to a process.
struct network_trouble {
  int process = 0;
  std::string why;
};

/// What the supervisor actor receives.
using tidings = std::variant<news, peer_event, status_request, network_trouble>;

/// Takes the job's first verdict that it has not recovered from, or null.
using end_handler = std::function<void(std::shared_ptr<const verdict>)>;

/// The supervisor actor's dealings with those of the other processes. The supervisor of the lowest
/// living process judges for all, and the others pass their ranks' news to it.
///
/// A process that loses another tells all the rest, and never hears from that one again. So
/// survivors that can reach each other come to agree on who is lost, and on who judges.
class supervisor_logic {
public:
  /// `post` takes a world rank of this process. The references must outlive it, as must `summary`,
  /// which may be null.
  supervisor_logic(const settings& job, cluster& peers, std::function<void(int rank, mail)> post,
                   watchdog& ticker, wait_summary* summary);

  /// This process's ranks are about to run a body. `on_end` is called once the job has ended it.
  void expect(end_handler on_end);

  void handle(tidings item);

  /// Whether the others sent their summaries here when the latest body ended.
  bool has_gathered_summaries() const { return has_gathered_summaries_; }

  /// Gives a verdict from another process what a rank of this one threw. Any thread may call it.
  void add_cause(verdict& arrived);

private:
  bool is_leader() const { return leader_ == where_.self(); }

  void take(news item);
  void take(peer_event item);
  void take(status_request item);
  void take(const network_trouble& item);
  void hear(int from, control_message message);
  void hear_order(rank_mail item);
  void on_disconnect(int process, disconnect::cause why);
  void on_silence(int process, seconds length);

  void remember(const news& item);
  void report(news item);
  void supervise(std::uint64_t body, news item);
  void send_order(int rank, order next);
  void send_status(int process, std::string text);
  void send_to_all(const control_message& message);

  void lose(const loss& notice);
  void be_excluded(const std::string& reason);
  void follow_new_leader();
  void write_off(const shrink_result& outcome);
  void conclude(const conclusion& reached);
  void end_if_done();

  const settings& settings_;
  cluster& peers_;
  const placement& where_;
  std::function<void(int rank, mail)> post_;
  wait_summary* summary_;
  supervisor supervisor_;

  /// By process.
  std::vector<bool> is_lost_;
  std::vector<bool> is_silent_;
  std::vector<std::uint64_t> concluded_by_;
  std::map<int, std::string> network_troubles_;
  int leader_ = 0;
  bool is_excluded_ = false;
  bool has_gathered_summaries_ = where_.self() == 0;
  /// The ranks that the job has recovered without.
  std::set<int> unneeded_;

  /// The number of this process's latest body, and of the latest that its supervisor has had.
  std::uint64_t body_ = 0;
  std::uint64_t supervised_ = 0;
  end_handler on_end_;
  conclusion conclusion_;
  /// What a new leader has to be told again.
  std::vector<body_ended> farewells_;
  bool is_cancelled_ = false;
  std::vector<status_request> status_requests_;

  std::mutex causes_mutex_;
  std::map<int, std::exception_ptr> causes_;
};

} // namespace actors::detail
