#pragma once

#include "job/local_rank.hpp"
#include "supervision/supervisor.hpp"

#include <deque>
#include <random>

namespace actors::detail {

/// The real supervisors and ranks of several processes, with no CAF, thread or clock. Ranks run a
/// coroutine on the mailbox transport. Messages from one sender to one recipient keep their order,
/// and a seed picks which arrives next.
class simulated_job {
public:
  /// What one process has been told, and has said.
  struct result {
    std::optional<std::shared_ptr<const verdict>> outcome;
    std::vector<std::string> warnings;
    std::string status;
  };

  simulated_job(const std::vector<int>& ranks_by_process, body& work, std::uint32_t seed,
                supervision_settings settings = {}, std::string_view request = {});
  ~simulated_job();

  /// Delivers one message, or lets time pass if there is none. Returns false once all have ended.
  bool step();

  /// Returns how many steps that took. Throws if it takes too many.
  int run_to_end();

  // These take the number of a process.

  /// The others get some of what the process had sent, and then notice that it is gone.
  void kill_process(int number);

  /// The supervisor dies with all that was on its way to it, and its owner replaces it.
  void kill_supervisor(int number);

  void tell(int number, supervisor_message message);

  const result& result_of(int number) const;
  seconds now() const { return now_; }

private:
  class process;

  /// A recipient: a rank, or a negative number for the supervisor of a process.
  static int supervisor_of(int number) { return -1 - number; }

  void post(int from_process, int to, std::function<void()> delivery);
  int process_of(int recipient) const;

  supervision_settings settings_;
  run_body order_;
  std::mt19937 random_;
  seconds now_{0};
  /// By sending process and recipient. None is empty.
  std::map<std::pair<int, int>, std::deque<std::function<void()>>> in_flight_;
  std::vector<std::unique_ptr<process>> processes_;
};

} // namespace actors::detail
