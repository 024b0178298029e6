#pragma once

#include <actors/options.hpp>
#include <actors/rank_context.hpp>

#include <atomic>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace app {

/// A failure that every rank throws at the same point, and that is printed once.
class job_error : public std::runtime_error {
public:
  /// @param status What the program exits with.
  explicit job_error(const std::string& message, int status = 1)
      : std::runtime_error{message}, status_{status} {}

  int status() const { return status_; }

private:
  int status_;
};

/// Runs `step`, which makes no call. If it throws on any rank, all ranks throw a `job_error`.
void require_success(const actors::communicator& world, const std::function<void()>& step,
                     const actors::call_info& info);

/// Runs `step` on rank 0, while the others wait. If it throws, all ranks throw a `job_error`.
void on_first_rank(const actors::communicator& ranks, const std::function<void()>& step,
                   const actors::call_info& info);

/// Writes to standard output, and throws if it cannot.
void print_result(const std::string& text);

/// A program that runs one job and prints one result, however many processes it has.
class program {
public:
  explicit program(std::string name) : name_{std::move(name)} {}

  /// Calls `work` and prints what it throws. Returns the exit status: 2 for a bad command line,
  /// that of a `job_error`, and 1 for any other failure.
  int main(const std::function<void()>& work);

  /// Runs `body` on this process's ranks, by default on the CPU, and prints what rank 0 returns.
  void run(actors::options options, const std::function<std::string(actors::rank_context&)>& body);

  /// The same for a body that may shrink `ranks`, which starts as the world. It prints what the
  /// last rank 0 of those returns.
  void
  run(actors::options options,
      const std::function<std::string(actors::rank_context&, actors::communicator& ranks)>& body);

  /// Prints `message` on standard error, after the program's name.
  void say(std::string_view message) const;

private:
  std::string name_;
  std::atomic<int> status_ = 0;
};

} // namespace app
