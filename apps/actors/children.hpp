#pragma once

#include <actors/experimental/launcher_state.hpp>

#include <optional>
#include <string>
#include <vector>

#include <csignal>

namespace command {

using actors::experimental::launcher_state;

/// Throws, with `doing` and the cause in `errno`, if `result` is negative. Otherwise returns it.
int checked(int result, const char* doing);

/// Fills those of the descriptors 0 to 2 that are closed, so that no other file takes their place,
/// here or in a child. To use one fails as it did before.
void hold_standard_descriptors();

/// The processes of one job, and all that they start. None outlives this process, however it ends.
class children {
public:
  /// The children get `signals` as their mask.
  children(int count, const sigset_t& signals);
  children(const children&) = delete;
  children& operator=(const children&) = delete;
  ~children();

  launcher_state& shared_state() const { return *shared_state_; }

  /// Starts the next process, with its output on the two descriptors. Throws if it cannot.
  void start(const std::vector<std::string>& words, int out, int err);

  /// Notes one process that has ended on the shared state, and returns its number.
  std::optional<int> reap();

  bool is_running(int process) const { return pids_[process] != 0; }

  /// Asks those that use the library for a sign of life. One that is stopped gives none, be it by a
  /// signal or a debugger, or below a script.
  void call_roll() const;

  /// Whether it has given one since the last `call_roll`.
  bool has_answered(int process) const { return !shared_state_->seats.at(process).owes_answer; }

  void signal_all(int signal) const;

  /// Asks those that use the library to write out what their streams have buffered, ahead of
  /// `signal`.
  void request_flush(int signal) const;

  /// Whether one that can still answer that has not.
  bool is_any_flushing() const;

private:
  [[noreturn]] void become(const std::vector<std::string>& words, int process, int failures) const;
  void post_guard();
  void wake_all() const;
  /// Whether a signal has stopped one that is running.
  bool is_suspended(int process) const;

  int count_;
  sigset_t signals_;
  int launcher_;
  int guard_ = -1;
  launcher_state* shared_state_ = nullptr;
  std::string shared_state_path_;
  /// It is in the environment of every descendant.
  std::string job_name_;
  /// Zero for one that has ended.
  std::vector<int> pids_;
};

} // namespace command
