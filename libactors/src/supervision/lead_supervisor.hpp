#pragma once

#include "job/watchdog.hpp"
#include "supervision/position_query.hpp"
#include "supervision/straggler_watch.hpp"
#include "supervision/wait_timer.hpp"

#include <functional>

namespace actors::detail {

/// What the supervisor actor does, free of CAF: it is handed news, one item at a time, and sends
/// orders. A healthy job gives it nothing but the ranks' farewells.
///
/// On an alarm or a stall it surveys the ranks, which disturbs nobody. If that calls for a verdict,
/// it freezes them, so that no further call is posted, and judges again. Those positions are exact,
/// so the calls that the verdict aborts can never be agreed, and their ranks can leave them safely.
class supervisor {
public:
  struct outlets {
    position_query::order_sender send;
    /// All ranks have ended and been judged. It takes the first verdict that stands, or null.
    std::function<void(std::shared_ptr<const verdict>)> conclude;
    /// The job has that verdict, and should not wait for the ranks that still run.
    std::function<void(std::shared_ptr<const verdict>)> dismiss;
    std::function<void(int process, std::string status)> reply;
  };

  supervisor(const settings& job, const placement& where, outlets out, watchdog& ticker);

  /// The ranks are about to run their body number `body`, or some have begun to.
  void expect(std::uint64_t body);

  /// Another supervisor has concluded that body.
  void stand_down();

  void handle(news item);

  /// `ranks` will not be heard from again.
  void lose(const std::vector<int>& ranks, const std::string& reason, bool is_proven);

  /// The other processes have given this one up. It must precede the loss of them all.
  void exclude(std::shared_ptr<const verdict> outcome);

private:
  enum class stage : std::uint8_t { watching, surveying, freezing, hearing_last_words, ruling };

  void take(answer item);
  void take(survey_request item);
  void take(body_ended item);
  void take(tick item);
  void take(cancellation item);
  void take(inquiry item);

  /// Starts whatever is due. It follows every piece of news.
  void proceed();
  void on_answered();
  void complete_positions();
  void answer_inquiries(const wait_graph& graph);

  void ask(order::kind what);
  void after_survey();
  void after_freeze();
  void send_ruling(int rank);
  void send_rulings();
  judgement judge_positions(const wait_graph& graph);
  judgement judge_cancellation(const wait_graph& graph) const;

  void record(const std::shared_ptr<const verdict>& outcome);
  void warn_of_delay();
  void warn_of_dropouts();
  void enter(stage next);

  const settings& settings_;
  outlets out_;
  watchdog& watchdog_;
  int size_;
  wait_timer timer_;
  position_query query_;
  verdict_log verdicts_;
  straggler_watch stragglers_;

  std::uint64_t body_ = 0;
  bool is_in_charge_ = false;
  stage stage_ = stage::watching;
  seconds stage_began_{0};

  bool wants_survey_ = false;
  /// Surveys of a large job are spaced out, so that waiting stays cheap.
  seconds next_routine_survey_{0};
  std::optional<seconds> adjourned_at_;

  snapshot positions_;
  /// The ranks to ask for their whole history.
  std::vector<bool> is_witness_;
  judgement decided_;
  std::vector<std::optional<ruling>> unsent_rulings_;
  int last_words_owed_ = 0;
  /// Verdicts that were given to some ranks before their last words, and what all others get.
  std::map<std::shared_ptr<const verdict>, std::shared_ptr<const verdict>> amendments_;

  /// Set once the job is cancelled or this process excluded, with the communicators that this has
  /// broken so far.
  std::shared_ptr<const verdict> cancellation_;
  std::set<communicator_id> cancelled_;
  std::shared_ptr<const verdict> exclusion_;

  /// The processes that wait for the job's status.
  std::vector<int> inquirers_;
  bool is_any_shrinking_ = false;
  std::set<int> dropouts_;
  bool has_warned_of_silence_ = false;
};

} // namespace actors::detail
