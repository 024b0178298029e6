#pragma once

#include "protocol/placement.hpp"
#include "supervision/position_query.hpp"
#include "supervision/straggler_watch.hpp"
#include "supervision/wait_timer.hpp"

#include <functional>

namespace actors::detail {

/// The part of a supervisor that is at work only in the leader: it gets the job its verdicts. A
/// healthy job gives it nothing but the ends of the ranks' bodies.
///
/// On request or on a stall it surveys the ranks, which disturbs nobody. If that calls for a
/// verdict, it freezes them, so that no further call is posted, and judges again. Those positions
/// are exact, so the calls that the verdict aborts can never be agreed, and their ranks can leave
/// them safely.
class lead_supervisor {
public:
  struct outlets {
    /// Passes a message to the supervisor of a process, which may be this one.
    std::function<void(int process, peer_message)> send;
    std::function<void(const body_concluded&)> conclude;
  };

  /// `author` is as for `position_query`. The references must outlive it.
  lead_supervisor(const supervision_settings& job, const placement& where, supervisor_port& port,
                  std::uint64_t author, outlets to);

  /// The ranks are about to run their body number `body`, or some have begun to.
  void expect(std::uint64_t body, std::string_view request = {});

  /// Another supervisor has concluded that body.
  void stand_down();

  /// Another supervisor may have led, or may now, and any message may have been lost. It stands
  /// down until the next `expect`.
  void start_over();

  template <class Message>
  void receive(Message message) {
    on(std::move(message));
    proceed();
  }

  /// The ranks of that process will not be heard from again.
  void lose(const process_lost& notice);

  /// The ranks of a silent process are not asked. They hold up only the verdicts that depend on
  /// them.
  void set_silent(int process, bool is_silent);

  /// It warns of payloads that stall, with the calls that they are for.
  void note_trouble(int from, const payload_trouble& news);

  /// This process is out of the job, and is to end its ranks' calls with `outcome`. It must precede
  /// the loss of all the others.
  void exclude(std::shared_ptr<const verdict> outcome);

private:
  enum class stage : std::uint8_t { watching, surveying, freezing, awaiting_exceptions, ruling };

  void on(position_reply reply);
  void on(ruling_applied reply);
  void on(survey_request request);
  void on(body_ended news);
  void on(tick news);
  void on(cancel_job order);
  void on(status_request request);

  /// Starts whatever is due. It follows every message.
  void proceed();
  bool needs_ticks() const;
  void on_answered();
  position silent_position() const;
  void complete_positions();
  bool can_answer(const status_request& request);
  void answer_status_requests(const wait_graph& graph);

  template <class Order, class... Fields>
  void ask(int rank, Fields... fields);
  void begin_round(stage next);
  void begin_survey();
  void want_stacks_for(const verdict& outcome);
  void after_survey();
  void after_freeze();
  void send_ruling(int rank);
  void send_rulings();
  judgement judge_positions(const wait_graph& graph);
  judgement judge_cancellation(const wait_graph& graph) const;

  void record(const std::shared_ptr<const verdict>& outcome);
  void warn_of_delay();
  void warn_of_stalls();
  void warn_of_dropouts();
  void enter(stage next);

  const supervision_settings& settings_;
  const placement& where_;
  supervisor_port& port_;
  outlets to_;
  int size_;
  wait_timer timer_;
  position_query query_;
  verdict_log verdicts_;
  straggler_watch stragglers_;

  std::uint64_t body_ = 0;
  std::string_view request_;
  seconds body_began_{0};
  bool is_in_charge_ = false;
  stage stage_ = stage::watching;
  seconds stage_began_{0};

  bool wants_survey_ = false;
  /// A process says so only once between two surveys.
  bool has_stall_ = false;
  bool needs_thaw_ = false;
  bool has_had_rival_ = false;
  bool needs_last_survey_ = false;
  bool has_surveyed_the_end_ = false;
  /// Surveys of a large job are spaced out, so that waiting stays cheap.
  seconds next_routine_survey_{0};
  std::optional<seconds> adjourned_at_;
  /// Of those since the last verdict.
  std::optional<seconds> first_loss_at_;

  std::set<int> silent_processes_;
  snapshot positions_;
  /// The ranks to ask for their whole history.
  std::vector<bool> needs_history_;
  /// By rank, what the round under way asks for; empty if it asks for no stacks.
  std::vector<stack_request> needs_stack_;
  judgement decided_;
  std::vector<std::optional<ruling>> unsent_rulings_;
  int freezes_in_vain_ = 0;
  int exceptions_awaited_ = 0;
  /// Verdicts that some ranks were given before their exceptions had left their bodies, and what
  /// all others get.
  std::map<std::shared_ptr<const verdict>, std::shared_ptr<const verdict>> amendments_;

  /// Set once the job is cancelled or this process excluded, with the communicators that this has
  /// broken so far.
  std::shared_ptr<const verdict> cancellation_;
  std::set<communicator_id> cancelled_;
  std::shared_ptr<const verdict> exclusion_;

  /// The processes that wait for the job's status.
  std::vector<status_request> status_askers_;
  bool is_any_shrinking_ = false;
  std::set<int> dropouts_;
  bool has_warned_of_silence_ = false;
  /// By sending and receiving process: the warning, which is empty once it has been given.
  std::map<std::pair<int, int>, std::string> stalls_;
};

} // namespace actors::detail
