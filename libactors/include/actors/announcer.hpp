#pragma once

#include "actors/announce.h"
#include "actors/detail/export.hpp"
#include "actors/options.hpp"

#include <memory>
#include <span>
#include <string_view>

namespace actors {

namespace detail {
class announced_job;
}

/// Checks collectives that another library carries out, in a job of one rank for each process.
///
/// An announcement does not wait for the other ranks. **A verdict is not thrown: it is printed
/// once, and ends every process with the status 1.** Any thread may call any function at any time.
class ACTORS_EXPORT announcer {
public:
  /// How many of a rank's calls may be unagreed. A further announcement waits.
  static constexpr std::size_t most_outstanding = 16'384;

  /// Meets the job's other processes, as `run` does. Without a `timeout` or `lost_after` there is
  /// no limit on a late rank, and `signal_handlers` is on unless it is set off.
  /// @param settings The job's options.
  /// @param hooks What it may ask of the program.
  /// @options_error
  /// @throws group_error if the job cannot start.
  explicit announcer(const options& settings = {}, const actors_hooks& hooks = {});

  /// The same, for processes that another library has brought together.
  /// @param job This process's place, instead of the launcher's or the ticket's.
  /// @param hooks What it may ask of the program.
  /// @param settings The job's options.
  /// @options_error
  /// @throws group_error if the job cannot start.
  announcer(const actors_job& job, const actors_hooks& hooks, const options& settings = {});

  announcer(const announcer&) = delete;
  announcer& operator=(const announcer&) = delete;

  /// Departs, and returns once all ranks have and all their calls are agreed. It returns at once
  /// after `fail` or `abandon`, and in a forked child.
  ///
  /// If the process calls `exit` first, that does the same; or, with a status other than 0, `fail`.
  ~announcer();

  /// This process's rank.
  int rank() const;

  /// How many ranks the job has.
  int size() const;

  /// Opens a communicator for this rank. Each member does so by itself, at any time.
  /// @param key The same for all members, and for no other communicator of these members.
  /// @param name What reports call it.
  /// @param ranks The members' ranks in the job, in their order.
  /// @throws usage_error if a rank is out of range, this one is missing, or it is open already.
  actors_communicator open(std::uint64_t key, std::string_view name, std::span<const int> ranks);

  /// Changes what reports call a communicator.
  /// @param on An open communicator.
  /// @param name Its new name.
  /// @throws usage_error if it is not open.
  void rename(actors_communicator on, std::string_view name);

  /// This rank will make no further call on a communicator. Those that it has made are still
  /// checked.
  /// @param on An open communicator.
  /// @throws usage_error if it is not open.
  void close(actors_communicator on);

  /// Announces a collective, just before it is handed to the other library.
  /// @param on An open communicator.
  /// @param call What is about to be done.
  /// @must_agree the order of the calls on `on`, and in each the operation, the fields and the
  /// parts.
  /// @throws usage_error if `on` is not open, the rank has departed, or `call` is malformed.
  actors_ticket announce(actors_communicator on, const actors_call& call);

  /// This thread is inside the other library until `leave`, in a call that is not checked.
  /// @param operation What reports call it. It must last as long as the announcer.
  /// @param site Where the program makes the call.
  /// @param awaited The announced calls that it cannot return without.
  void enter(const char* operation, const actors_site& site,
             std::span<const actors_ticket> awaited = {});

  /// This thread is back from the other library.
  void leave();

  /// The other library has met an error, which a mismatch may have caused. Returns when this rank's
  /// calls are agreed, or after a second without a verdict.
  void settle();

  /// Settles, and then has the job given the verdict `failed` on this rank. That ends the other
  /// processes, and this one is left to end in its own way.
  /// @param message The cause, for the report.
  void fail(std::string_view message);

  /// Settles, and then ends the checks in all processes with no verdict, as before the other
  /// library aborts the job. All functions do nothing from then on.
  void abandon();

  /// This rank will make no further call. It does not wait.
  void depart();

private:
  std::unique_ptr<detail::announced_job> job_;
};

} // namespace actors
