#include "common/program.hpp"

#include "common/command_line.hpp"
#include "common/file.hpp"

#include <actors/run.hpp>
#include <actors/success.hpp>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <new>

namespace app {

namespace {

constexpr int failure = 1;
constexpr int bad_usage = 2;

} // namespace

void require_success(const actors::communicator& world, const std::function<void()>& step,
                     const actors::call_info& info) {
  actors::success_report report = actors::all_succeeded(world, step, info);
  if (report)
    return;
  const std::string& first = report.failures.front().reason;
  bool is_everywhere =
      std::ranges::count(report.failures, first, &actors::rank_failure::reason) == world.size();
  throw job_error{is_everywhere ? first : report.to_string()};
}

void on_first_rank(const actors::communicator& ranks, const std::function<void()>& step,
                   const actors::call_info& info) {
  actors::success_report report = actors::all_succeeded(
      ranks,
      [&] {
        if (ranks.rank() == 0)
          step();
      },
      info);
  if (!report)
    throw job_error{report.failures.front().reason};
}

void print_result(const std::string& text) {
  if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0)
    throw_system_error("cannot write the result");
}

int program::main(const std::function<void()>& work) {
  // A file-size limit is then an error like a full disk, and leaves no half-written file.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    work();
    return status_;
  } catch (const command_line_error& error) {
    say(error.what());
    std::fprintf(stderr, "See %s --help.\n", name_.c_str());
    return bad_usage;
  } catch (const std::bad_alloc&) {
    say("out of memory");
  } catch (const std::exception& error) {
    say(error.what());
  }
  return failure;
}

void program::run(actors::options options,
                  const std::function<std::string(actors::rank_context&)>& body) {
  run(std::move(options),
      [&](actors::rank_context& self, actors::communicator&) { return body(self); });
}

void program::run(
    actors::options options,
    const std::function<std::string(actors::rank_context&, actors::communicator&)>& body) {
  auto run_rank = [&](actors::rank_context& self) -> std::string {
    actors::communicator ranks = self.world();
    try {
      std::string result = body(self, ranks);
      return ranks.rank() == 0 ? result : "";
    } catch (const job_error& error) {
      // Once any process has ended badly, a launcher may kill this one.
      if (ranks.rank() == 0)
        say(error.what());
      status_ = error.status();
      return "";
    }
  };
  options.device = options.device.value_or(actors::device_choice::cpu());
  if (const char* chosen = std::getenv("ACTORS_SIGNAL_HANDLERS");
      chosen == nullptr || *chosen == '\0')
    options.signal_handlers = options.signal_handlers.value_or(true);
  try {
    // There are none if all ranks here have thrown, and the other processes went on without them.
    std::vector<std::string> results = actors::run(options, run_rank);
    if (results.empty())
      status_ = failure;
    else
      print_result(results.front());
  } catch (const actors::group_error& error) {
    // A rank's own message, such as a full budget, says more than that the rank failed.
    if (error.cause())
      std::rethrow_exception(error.cause());
    throw;
  }
}

void program::say(std::string_view message) const {
  std::fprintf(stderr, "%s: %.*s\n", name_.c_str(), static_cast<int>(message.size()),
               message.data());
}

} // namespace app
