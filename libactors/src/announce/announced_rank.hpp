#pragma once

#include "announce/thread_watch.hpp"
#include "collectives/engine.hpp"

#include <unordered_set>

namespace actors::detail {

/// A rank whose calls another library carries out. Any thread may use it.
///
/// The engine's lock guards the links, and is taken before the mutex that guards the calls.
class announced_rank final : private announced_calls {
public:
  /// `on_verdict` is given each verdict, under the engine's lock.
  announced_rank(engine& owner, const actors_hooks& hooks, bool waits_for_agreement,
                 thread_watch threads,
                 std::function<void(const std::shared_ptr<const verdict>&)> on_verdict);

  // For the program, as in `announcer`.

  communicator_id open(std::uint64_t key, std::string_view name, std::span<const int> ranks);
  void rename(communicator_id id, std::string_view name);
  void close(communicator_id id);
  actors_ticket announce(communicator_id id, const actors_call& call);
  void enter(const char* operation, const actors_site& site,
             std::span<const actors_ticket> awaited);
  void depart();

  /// As after a verdict: ends all waits, and reads nothing of the program's from now on.
  void stop();

  // For the thread that keeps the rank going while the program is elsewhere.

  struct standing {
    bool are_calls_agreed = false;
    /// It has departed, and no peer needs more of it.
    bool is_done = false;
  };

  /// Sends and receives what it can.
  standing exchange();

  /// Has the job surveyed if a call is held up. It is called ten times a second.
  void look();

  /// Whether a verdict may be about to come. A signal handler may call it.
  bool is_frozen() const { return is_frozen_; }

  program_hooks& hooks() { return hooks_; }

private:
  void describe(position& where, std::size_t history_length, stack_request stack) override;
  void on_freeze() override { is_frozen_ = true; }
  void on_ruling(const std::shared_ptr<const verdict>& outcome) override;

  void advance();
  template <class Condition>
  bool wait_until(Condition is_met, clock::time_point deadline = clock::time_point::max());
  void wait_for_room();
  void wait_for_agreement(const actors_ticket& ticket, actors_call_style style);
  call_stack stack_of(program_thread& shown, bool is_inside);

  engine& engine_;
  int rank_ = engine_.rank();
  links* links_ = nullptr;
  program_hooks hooks_;
  bool waits_for_agreement_;
  std::function<void(const std::shared_ptr<const verdict>&)> on_verdict_;
  program_thread& starter_ = program_thread::here(rank_);
  std::atomic<bool> is_frozen_{false};
  std::atomic<bool> has_stopped_{false};

  std::mutex mutex_;
  call_ledger ledger_;
  program_thread* last_announcer_ = &starter_;
  standstill still_;
  /// How many threads wait for room.
  int held_ = 0;
  bool has_departed_ = false;
  /// Where a call that does not block has waited for agreement in vain.
  std::unordered_set<communicator_id> unhurried_;

  /// These two belong to `look`.
  thread_watch threads_;
  call_serial oldest_at_last_look_ = 0;
};

} // namespace actors::detail
