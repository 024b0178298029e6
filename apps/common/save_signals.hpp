#pragma once

#include <actors/communicator.hpp>

#include <chrono>
#include <cstdint>
#include <string>

namespace app {

/// The allowance of a `long_phase` that leads to a checkpoint. After SIGTERM, `actors run` waits
/// for such a phase.
inline constexpr std::chrono::minutes time_to_save{30};

/// In ascending order of urgency.
enum class save_request : std::uint8_t { none, save, save_and_stop };

/// From now on SIGUSR1 does not end this process, but is left to a `signal_watch`.
void catch_save_signal();

/// The same for SIGTERM. Call it once the input is read: until then there is nothing to save, and a
/// wait for a pipe may have no end.
void catch_stop_signal();

/// One rank's view of the signals that its process has got.
class signal_watch {
public:
  /// The most urgent request on any rank: from a signal since the last poll, or because a
  /// checkpoint `is_due`. Collective.
  save_request poll(const actors::communicator& ranks, bool is_due);

private:
  unsigned answered_ = 0;
};

/// Throws the `job_error` that ends a job which has answered SIGTERM with a checkpoint.
[[noreturn]] void throw_stopped(const std::string& checkpoint_path);

} // namespace app
