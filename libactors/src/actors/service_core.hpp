#pragma once

#include "actors/actor_waits.hpp"
#include "actors/versions.hpp"
#include "service/relay.hpp"

namespace actors::detail {

/// Who awaits a reply. An empty one stands for nobody.
struct ticket {
  /// The front that keeps the promise with that number.
  caf::actor front = nullptr;
  std::uint64_t promise = 0;
  /// In place of those, in a service of several processes.
  return_address address = {};
  int forwards = 0;
};

/// What is behind the fronts of a service. In one process it gives requests straight to the
/// dispatcher; in several, it encodes them for the relay. Any thread may use it.
class service_core : public std::enable_shared_from_this<service_core> {
public:
  /// Meets the other processes, if there are any.
  service_core(caf::actor_system& system, const service_options& given, service_plan plan);

  int size() const { return relay_ ? relay_->where().size() : settings_.ranks; }
  bool is_local(int rank) const { return !relay_ || relay_->where().is_own(rank); }

  /// It must precede `serve`.
  void tell_of_restarts(caf::actor_addr front) { front_ = std::move(front); }

  // As the dispatcher's.
  void start();
  std::exception_ptr serve() { return relay_ ? relay_->serve() : queue_.serve(); }
  void await_stragglers() { queue_.await_stragglers(); }
  void stop();

  /// This process will make no more requests.
  void drop_handles();

  // For the front. Each is answered once, by a `reply_message`.
  void ask_group(std::unique_ptr<group_request> work, std::optional<caf::timespan> patience,
                 const ticket& client);
  void ask_rank(int rank, std::shared_ptr<rank_request> work, const ticket& client);

  /// What a rank keeps of its service, which outlives it.
  struct rank_place {
    rank_place(service_core* owner, job* started, generation number,
               std::shared_ptr<const std::vector<int>> numbers)
        : core(owner), own_job(started), ranks(number), first_numbers(std::move(numbers)) {}

    service_core* core;
    job* own_job;
    generation ranks;
    /// By world rank.
    std::shared_ptr<const std::vector<int>> first_numbers;
    /// Among the ranks of its process.
    int index = 0;
  };

  // For the ranks. `rank` is a world rank.
  void check_receiver(const rank_place& from, int rank, const rank_request& work) const;
  void send_from(const rank_place& from, int rank, std::shared_ptr<rank_request> work,
                 const ticket& client);
  void await_actor(const rank_place& at, actor_wait::beginning begin,
                   std::coroutine_handle<> handler);
  const actor_waits& waits() const { return waits_; }

private:
  class promised_request;
  class promised_message;
  class setup;

  std::unique_ptr<relay> join_others(const service_options& given);
  dispatcher::policy make_policy(const service_options& given);
  std::unique_ptr<assignment> make_setup(job& ranks, generation number,
                                         const std::exception_ptr& cause);
  int entry_of(std::type_index type, bool is_for_group) const;

  template <class Work>
  void submit(const Work& work, submission request, const ticket& client);
  void answer(const ticket& client, const rank_request& work, caf::message reply);
  void fail(const ticket& client, service_failure failure);

  caf::actor_system& system_;
  service_plan plan_;
  receive_failure on_receive_failure_;
  settings settings_;
  caf::actor_addr front_;
  actor_waits waits_;
  /// Null in one process.
  std::unique_ptr<relay> relay_;
  dispatcher queue_;
};

} // namespace actors::detail
