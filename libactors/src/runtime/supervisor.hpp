#pragma once

#include "runtime/wait_timer.hpp"
#include "runtime/watchdog.hpp"

#include <functional>

namespace actors::detail {

/// What the supervisor actor does, free of CAF: it is handed news, one item at a time, and sends
/// orders. A healthy job gives it nothing but the ranks' farewells.
///
/// On an alarm or a stall it surveys the ranks, which disturbs nobody. If that calls for a verdict,
/// it freezes them, so that no further call is posted, and judges again. Those positions are exact,
/// so the calls that the verdict dooms can never be agreed, and their ranks can leave them safely.
class supervisor {
public:
  using order_sender = std::function<void(int rank, order)>;

  /// Takes the job's first verdict, or null.
  using end_handler = std::function<void(std::shared_ptr<const verdict>)>;

  supervisor(const settings& job, order_sender send, watchdog& ticker);

  /// The ranks are about to run a body. `on_end` is called when all have ended and been judged.
  void expect(end_handler on_end);

  void handle(news item);

private:
  enum class stage : std::uint8_t { watching, surveying, freezing, hearing_last_words, ruling };

  void take(answer item);
  void take(alarm item);
  void take(farewell item);
  void take(tick item);
  void take(cancellation item);

  /// Starts whatever is due while nothing is under way.
  void proceed();

  void ask(order::kind what);
  void after_survey();
  void after_freeze();
  void send_ruling(int rank);
  void send_rulings();
  judgement judge_positions(const wait_graph& graph);
  judgement judge_cancellation(const wait_graph& graph) const;

  void record(const std::shared_ptr<const verdict>& outcome);
  void warn_of_delay();
  void enter(stage next);

  const settings& settings_;
  order_sender send_;
  watchdog& watchdog_;
  wait_timer timer_;
  end_handler on_end_;

  stage stage_ = stage::watching;
  seconds stage_began_{0};
  std::vector<bool> owes_answer_;
  int answers_owed_ = 0;
  std::vector<bool> has_ended_;
  int ended_ = 0;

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

  /// Set once the job is cancelled, with the communicators that this has broken so far.
  std::shared_ptr<const verdict> cancellation_;
  std::set<communicator_id> cancelled_;

  std::shared_ptr<const verdict> first_verdict_;
  /// When to say that the job's end is held up.
  std::optional<seconds> straggler_warning_at_;
  bool has_warned_of_silence_ = false;
};

} // namespace actors::detail
