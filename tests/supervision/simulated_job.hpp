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
  /// What a fault of the network affects.
  enum class traffic : std::uint8_t { control = 1, payloads = 2, all = 3 };

  /// What one process has been told, and has said.
  struct result {
    std::optional<std::shared_ptr<const verdict>> outcome;
    std::vector<std::string> warnings;
    std::string status;
  };

  /// Processes with equal numbers in `hosts` can prove each other dead. By default all can.
  simulated_job(const std::vector<int>& ranks_by_process, body& work, std::uint32_t seed,
                supervision_settings settings = {}, std::string_view request = {},
                const std::vector<int>& hosts = {});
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

  void set_suspended(int number, bool is_suspended);

  /// While a path is cut, what is sent on it waits, as in TCP.
  void set_cut(int from, int to, traffic what, bool is_cut);

  /// Ends the connections between two processes. The second may not notice until it sends.
  void reset(int one, int other, traffic what);

  void tell(int number, supervisor_message message);

  const result& result_of(int number) const;
  seconds now() const { return now_; }

private:
  class process;

  /// A recipient: a rank, or a negative number for the supervisor of a process.
  static int supervisor_of(int number) { return -1 - number; }

  /// A sending process and a recipient.
  using stream = std::pair<int, int>;
  using queues = std::map<stream, std::deque<std::function<void()>>>;

  /// From one process to another, for control or for payloads.
  struct path {
    bool is_cut = false;
    bool is_reset = false;
    /// Whether the sender has been told that it has ended.
    bool has_ended = false;
    seconds stalled_for{0};
  };

  path& path_of(stream way) { return paths_[{way.first, process_of(way.second), way.second >= 0}]; }
  bool is_held(stream way);
  void sort_streams();
  void post(int from_process, int to, std::function<void()> delivery);
  void end_path(stream way);
  void pass_time();
  void watch_payloads();
  int process_of(int recipient) const;

  supervision_settings settings_;
  run_body order_;
  std::mt19937 random_;
  seconds now_{0};
  /// What can be delivered, and what cannot for now. No queue is empty.
  queues in_flight_;
  queues held_;
  /// By sender, receiver, and whether it is for payloads.
  std::map<std::tuple<int, int, bool>, path> paths_;
  std::vector<std::unique_ptr<process>> processes_;
};

} // namespace actors::detail
