#pragma once

#include "job/dispatcher.hpp"
#include "service/process_table.hpp"
#include "service/service_link.hpp"

#include <set>

namespace actors::detail {

/// A message to one rank that can be passed to another process.
class relayed_message : public rank_assignment {
public:
  virtual const submission& content() const = 0;
};

/// One process's part in a service of several. It takes every submission to the leader's
/// dispatcher, that dispatcher's orders to the others, and each reply to where it is awaited.
///
/// The leader's queue is not copied anywhere. When the leader is lost, each process answers its own
/// open submissions with that verdict, so none is run twice.
///
/// Its lock may be taken under the dispatcher's, and never the other way round.
class relay final : public other_processes {
public:
  /// What it needs of the code that knows CAF and the service's types.
  struct owner {
    broker_factory start_broker;
    std::function<std::unique_ptr<job_driver>(settings)> start_job;
    std::function<std::unique_ptr<shared_request>(int entry, const encoded_value&)> make_request;
    std::function<std::shared_ptr<relayed_message>(submission)> make_message;
  };

  using reply_handler = std::function<void(service_result)>;

  /// Meets the other processes, and throws what `assemble` does. `queue` must outlive it, and need
  /// not have been made yet.
  relay(settings chosen, int restarts, owner tools, dispatcher& queue);

  /// The ranks that the service has begun with.
  const placement& where() const { return link_.where(); }

  /// Returns where to send the reply that `on_reply` is to get. It gets exactly one.
  return_address await_reply(reply_handler on_reply);
  void submit(submission request);
  void answer(const return_address& to, service_result result);

  /// What there is to say of the present ranks' start.
  service_restart present_start();

  /// The service ends once all living processes have called it.
  void drop_handles();

  /// Ends the service in all processes. It returns at once.
  void stop();

  /// Runs the dispatcher until the service has ended, leaves the others, and returns the cause.
  std::exception_ptr serve();

private:
  using lock = std::unique_lock<std::mutex>;
  class relayed_request;

  // In relay.cpp.
  void send(int process, service_message message);
  void send_to_others(const std::vector<int>& processes, const service_message& message);
  void receive(int from, service_message message);
  void on(int from, submission request);
  void on(int from, service_reply reply);
  void on(int from, handles_dropped news);
  void on(int from, service_ended news);
  void on_loss(const process_lost& notice);
  void end_if_unused();
  void end(const std::exception_ptr& cause);
  void announce(lock& held);
  bool speaks_for_all() { return !members_.is_lost(self()) && !link_.failure(); }
  int self() const { return link_.where().self(); }

  // In relay_ranks.cpp.
  started start_ranks(const std::exception_ptr& cause) override;
  std::exception_ptr trouble() override;
  bool has_ended() override;
  bool leads() override;
  void share(step what, const assignment& work) override;
  bool have_all_reported() override;
  std::optional<int> index_of(int rank) const override;
  std::exception_ptr start_task(int rank, rank_assignment& work) override;
  std::optional<order> take_order() override;
  void report(const std::exception_ptr& verdict) override;

  void on(int from, start_order given);
  void on(int from, const run_order& given);
  void on(int from, run_report news);
  void on(int from, task_order given);
  void on(int from, task_report news);
  std::unique_ptr<assignment> make_assignment(submission request, std::string_view& name);
  void finish(const return_address& to, service_result own);
  void await_start_order(lock& held);
  started lead_start(std::exception_ptr cause, lock& held);
  started join_ranks(lock& held);
  settings job_settings();
  std::exception_ptr trouble_now();
  bool leads_present() const { return present_.processes.front() == self(); }

  settings settings_;
  int restarts_;
  owner owner_;
  dispatcher& queue_;
  service_link link_;

  std::mutex mutex_;
  std::condition_variable changed_;
  process_table members_;
  std::map<std::uint64_t, reply_handler> open_;
  std::uint64_t last_opened_ = 0;
  /// The processes that have no handle left.
  std::set<int> unused_in_;
  /// Why the service has ended.
  std::exception_ptr end_;

  /// The latest ranks that this process has set out to join, and those that it is to join next.
  start_order present_;
  std::optional<start_order> next_;
  /// How many starts count against the limit, and how many this process has led.
  int starts_ = 0;
  std::uint32_t starts_led_ = 0;

  /// For the leader: what the others have reported of the last order, by process.
  std::map<int, service_result> results_;
  std::exception_ptr reported_verdict_;
  std::optional<clock::time_point> awaits_reports_since_;

  /// For the others: the order that the dispatcher has yet to take, and the result of the last.
  std::optional<order> order_;
  service_result own_result_;
};

} // namespace actors::detail
