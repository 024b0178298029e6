#pragma once

#include <actors/options.hpp>
#include <actors/rank_context.hpp>

#include <functional>
#include <stdexcept>
#include <string>

namespace app {

/// A failure that every rank throws at the same point, and that is printed once.
class job_error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// Runs `step`, which makes no call. If it throws on any rank, all ranks throw a `job_error`.
void require_success(const actors::communicator& world, const std::function<void()>& step,
                     const actors::call_info& info);

/// A program that runs one job and prints one result, however many processes it has.
class program {
public:
  explicit program(std::string name) : name_{std::move(name)} {}

  /// Calls `work` and prints what it throws. Returns the exit status: 2 for a bad command line,
  /// and 1 for any other failure.
  int main(const std::function<void()>& work);

  /// Runs `body` on this process's ranks, by default on the CPU, and prints what rank 0 returns.
  void run(actors::options options, const std::function<std::string(actors::rank_context&)>& body);

  /// The same for a body that may shrink `ranks`, which starts as the world. It prints what the
  /// last rank 0 of those returns.
  void
  run(actors::options options,
      const std::function<std::string(actors::rank_context&, actors::communicator& ranks)>& body);

private:
  void complain(const char* message) const;

  std::string name_;
  int status_ = 0;
};

} // namespace app
