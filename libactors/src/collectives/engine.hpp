#pragma once

#include "collectives/announced_calls.hpp"
#include "collectives/backoff.hpp"
#include "collectives/buffer_claims.hpp"
#include "collectives/communicator_table.hpp"
#include "collectives/engine_lock.hpp"
#include "collectives/pending_calls.hpp"
#include "stacks/body_thread.hpp"
#include "stacks/stack_cache.hpp"
#include "transport/transport.hpp"

#include <coroutine>
#include <mutex>

namespace actors::detail {

enum class wait_rule : std::uint8_t { all, any };

enum class body_kind : std::uint8_t { blocking, coroutine };

/// One rank's progress engine. Whoever holds its lock advances all the rank's calls: the body while
/// it makes one or waits, and otherwise the rank's actor, which the doorbell wakes.
///
/// A blocking call, a request and a coroutine differ only in who listens to the bell.
class engine {
public:
  /// The `progress_counter` of a rank with nothing pending, and of one whose body has ended.
  static constexpr std::uint64_t idle = 0;
  static constexpr std::uint64_t ended = ~std::uint64_t{0};

  engine(int rank, std::shared_ptr<job_context> job, std::unique_ptr<transport> wires,
         std::shared_ptr<device_state> device, std::unique_ptr<device_calls> gpu_calls);

  int rank() const { return rank_; }
  job_context& job() const { return *job_; }
  const std::shared_ptr<device_state>& device() const { return device_; }

  device_calls& gpu_calls() const { return *gpu_calls_; }

  /// For the body.
  body_kind kind() const { return kind_; }
  bool has_ended() const { return has_ended_; }

  // For the body. Calls are checked and signed, and stay in place until they are over.

  void begin_body(std::uint64_t number, body_kind kind);

  /// The rank becomes, or stops being, a member of the communicator of `queue`.
  void join(collective_queue& queue);
  void leave(collective_queue& queue) noexcept;

  /// The members that a complete `shrink` has kept.
  std::vector<int> survivors_of(communicator_id shrink_communicator);

  /// Waits out calls that the body left behind, and returns what to tell the supervisor.
  body_ended end_body(const std::exception_ptr& thrown) noexcept;

  /// Signs a call and gives it the body's stack, which must agree if sites are compared.
  void sign_with_stack(call& made, int member_rank);

  /// For whoever runs the rank's code. It is null unless the job has signal handlers.
  body_thread* thread() const { return thread_.get(); }

  /// Returns when `calls` are over.
  void perform(call_list calls);

  /// Starts a request. Its memory is claimed until `finish` or `drop`.
  void start(call_list calls);

  /// Whether `calls` are over.
  bool test(call_list calls);

  /// Returns when all or any of `requests` are over; for any, with the index of one that is. It
  /// returns nothing if one of `served` has messages sooner.
  std::optional<std::size_t> wait(std::span<const call_list> requests, wait_rule rule,
                                  served_inboxes served = {});

  /// Returns false if `calls` are over, or one of `served` has messages. Otherwise `attend` returns
  /// `body` once that is so.
  bool suspend(call_list calls, std::coroutine_handle<> body, served_inboxes served = {});

  /// Throws the verdict that has ended `aborted`, unless that would end the process.
  void throw_verdict(const pending_call& aborted);

  /// Fails the rank, and throws the verdict on that.
  [[noreturn]] void fail(failure why);

  /// Whether the body is in a handler of an inbox. It then serves none, and makes no call on a
  /// communicator.
  bool is_in_handler() const { return is_in_handler_; }
  void set_in_handler(bool is_inside) { is_in_handler_ = is_inside; }

  /// Under the lock: the rank's inboxes, which are all of one type.
  template <class Inboxes>
  Inboxes& inboxes() {
    if (calls_.inboxes() == nullptr)
      calls_.add_inboxes([&](call_listener& listener) {
        return std::make_unique<Inboxes>(rank_, *job_, *transport_, verdicts_, listener);
      });
    return static_cast<Inboxes&>(*calls_.inboxes());
  }

  /// Under the lock: has `calls` speak for the rank from now on, and returns the links for them.
  links& attach(announced_calls& calls);

  /// Asks to take back a receive. It is over once that is granted, or its message is here.
  void cancel(pending_call& receive) {
    with_lock([&] { calls_.cancel(receive); });
  }

  /// Ends a request that the body has seen to be over.
  void finish(call_list calls);

  /// Ends a request that it has not, which fails the rank. Returns when the calls are over.
  void drop(call_list calls, bool is_unwinding) noexcept;

  /// Runs `work()` under the lock.
  template <class Work>
  void with_lock(Work work) {
    hold held{*this};
    work();
  }

  /// When the rank's latest long phase ends, or ended.
  clock::time_point phase_end() const { return phase_end_.load(); }
  void set_phase_end(clock::time_point end) { phase_end_.store(end); }

  /// The rank's actor begins on a message of a service, of that type; or, if it is empty, is done.
  void set_task(std::string_view name);

  // For any thread. None of these waits for the lock.

  void receive(engine_message message) noexcept;

  /// Leaves a message unread. The caller sees to it that the rank is sent a `progress_request`.
  void deposit(engine_message message) noexcept;

  /// Advances the calls for as long as they move. It is for the rank's actor, which must resume the
  /// coroutine that it may return.
  [[nodiscard]] std::coroutine_handle<> attend();

  /// A number that stays the same for as long as the rank has calls pending and no break in them.
  std::uint64_t progress_counter() const {
    return progress_counter_.load(std::memory_order_relaxed);
  }

private:
  /// What the body waits for.
  struct waiter {
    std::span<const call_list> requests = {};
    wait_rule rule = wait_rule::all;
    /// It has failed, and also waits to be judged and, if its body has ended, for all its calls.
    bool awaits_verdict = false;
    std::coroutine_handle<> coroutine = nullptr;
    /// It also waits for the device calls that are over for it but not for the GPU.
    bool awaits_gpu = false;
    /// A message for one of these ends the wait.
    served_inboxes served = {};
    /// An exception is on its way through the body. Only the body's thread can tell.
    bool is_unwinding = false;
  };

  /// What the leader wants to know.
  struct question {
    std::uint64_t round = 0;
    std::size_t history_length = 1;
    stack_request stack = stack_request::none;
  };

  /// The body's hold on the lock.
  class hold {
  public:
    explicit hold(engine& owner) : owner_(owner) { owner_.lock_.lock(); }
    hold(const hold&) = delete;
    hold& operator=(const hold&) = delete;
    ~hold() { owner_.unlock(); }

  private:
    engine& owner_;
  };

  template <class Work>
  void guard(Work work) noexcept {
    job_->failure->guard(rank_, "its engine", work);
  }

  void check(call_list calls) const;
  void require_no_wait() const;
  void require_thread(const pending_call& made) const;
  void begin_wait(waiter wanted);
  void end_wait(std::span<const call_list> requests);
  bool is_wait_over();
  bool spin_for(const pending_call& made);
  void block(waiter wanted);
  void note_unwinding();
  void fail_and_wait(failure why, std::span<const call_list> requests);

  void unlock();
  void hand_over();
  void rest();
  listener listener_now() const;
  void run_while_moving();

  void read_messages();
  void on(progress_request /*message*/) {}
  void on(inbox_timeout /*message*/) { calls_.inboxes()->on_timer(); }
  void on(mailbox_message arrived);
  void on(gpu_message arrived);
  void on(gpu_failed news);
  void on(retraction_notice notice) { calls_.expect_retraction(notice.from); }
  void on(query_position order);
  void on(freeze order);
  void on(const apply_ruling& order);
  void on(const abort_calls& order);
  void answer(question asked);
  bool has_question_for_body() const { return question_for_body_.stack != stack_request::none; }
  void answer_as_body() noexcept;
  void reply(const question& asked, call_stack frames);
  std::string last_calls_text() const;
  position current_position(std::size_t history_length);
  bool is_polling(clock::time_point now) const;

  int rank_;
  std::shared_ptr<job_context> job_;
  doorbell& bell_;
  engine_lock lock_;
  std::unique_ptr<transport> transport_;
  std::shared_ptr<device_state> device_;
  std::unique_ptr<device_calls> gpu_calls_;
  communicator_table communicators_;
  rank_verdicts verdicts_;
  pending_calls calls_;
  announced_calls* announced_ = nullptr;
  buffer_claims claims_;
  backoff patience_;

  body_kind kind_ = body_kind::blocking;
  std::uint64_t body_ = 0;
  call_serial serial_before_body_ = 0;
  bool has_ended_ = false;
  bool is_in_handler_ = false;
  int verdicts_withheld_ = 0;
  std::optional<waiter> waiter_;
  /// The one request of a suspended coroutine.
  call_list suspended_on_;
  std::uint64_t wait_id_ = 0;
  /// Set only while the job is observed.
  clock::time_point waiting_since_;

  /// A body that keeps testing requests, and makes no other call, is waiting for them.
  clock::time_point last_poll_;
  call_serial serial_at_last_poll_ = 0;

  std::atomic<std::uint64_t> progress_counter_{idle};
  std::atomic<clock::time_point> phase_end_{clock::time_point::min()};

  std::atomic<bool> has_unread_{false};
  std::mutex unread_mutex_;
  std::vector<engine_message> unread_;
  /// That mutex guards these too.
  std::string_view task_;
  clock::time_point task_began_;

  question question_for_body_;
  stack_cache stacks_;
  std::unique_ptr<body_thread> thread_ =
      job_->has_signal_handlers
          ? std::make_unique<body_thread>(rank_, [this] { return last_calls_text(); })
          : nullptr;
};

} // namespace actors::detail
