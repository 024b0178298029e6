#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace actors::experimental {

/// The memory that `actors run` shares with the processes that it starts. It is all zeroes at
/// first.
struct launcher_state {
  /// The variable that holds its path.
  static constexpr const char* variable = "ACTORS_RUN_BOARD";
  static constexpr std::uint32_t this_version = 1;
  static constexpr std::size_t most_processes = 4096;

  struct seat {
    /// From the launcher: the process has ended, with this status from `waitpid`.
    std::atomic<std::int32_t> status;
    std::atomic<bool> has_ended;
    /// From the process: how many jobs it is in.
    std::atomic<std::int32_t> jobs;
    /// From the others: they have recovered from losing it.
    std::atomic<bool> is_written_off;
  };

  enum class report_stage : std::uint8_t { blank, writing, written };

  std::uint32_t version;
  /// Whether the latest job ended in a verdict.
  std::atomic<bool> has_failed;
  /// Whether it has stopped waiting for ranks that run on after that verdict.
  std::atomic<bool> has_stragglers;
  std::atomic<report_stage> stage;
  /// The text of that verdict, ending in a zero.
  std::array<char, 65536> report;
  std::array<seat, most_processes> seats;
};

} // namespace actors::experimental
