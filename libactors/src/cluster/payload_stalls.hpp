#pragma once

#include "supervision/messages.hpp"
#include "transport/payload_path.hpp"

#include <map>

namespace actors::detail {

/// Tells when one process's payloads to another stop moving. It has no thread and no clock.
class payload_stalls {
public:
  /// How often it must look, and receipts be sent.
  static constexpr std::chrono::milliseconds period{100};

  payload_stalls(int self, seconds warn_after, seconds lost_after);

  /// Takes the time since the last look and what each path waits for, the paths always in the same
  /// order. Returns what has changed.
  std::vector<payload_trouble> look(seconds passed,
                                    std::span<const std::vector<awaited_receipt>> paths);

  /// Returns the news that a path has failed, unless one to that process has done so before.
  std::optional<payload_trouble> fail(int process, std::string_view why);

private:
  struct wait {
    std::uint64_t acknowledged = 0;
    seconds length{0};
  };

  std::string pair_text(int process) const;

  int self_;
  seconds fail_after_;
  seconds warn_after_;
  /// By path and process.
  std::map<std::pair<std::size_t, int>, wait> waits_;
  /// What was last said of each process that has been in trouble.
  std::map<int, payload_trouble::stage> reported_;
};

} // namespace actors::detail
