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
  /// The layout that this header describes.
  static constexpr std::uint32_t this_version = 3;
  /// How many processes have a seat.
  static constexpr std::size_t most_processes = 4096;

  /// What is known of one process.
  struct seat {
    /// From the launcher: what `waitpid` gave, once `has_ended` is set.
    std::atomic<std::int32_t> status;
    /// From the launcher: the process has ended.
    std::atomic<bool> has_ended;
    /// From the process: how many jobs it is in.
    std::atomic<std::int32_t> jobs;
    /// From the others: they have recovered from losing it.
    std::atomic<bool> is_written_off;
    /// From the process: it will flush its output once `wants_flush` is set, and has not yet.
    std::atomic<bool> owes_flush;
    /// From the launcher, which then wakes `wants_flush`. A process that is not stopped clears it.
    std::atomic<bool> owes_answer;
    /// From the process: when its ranks' long phases will end, in ticks of the steady clock, or 0.
    std::atomic<std::int64_t> phase_end;
  };

  /// The first process to move from `blank` or `held` to `writing` writes the report. One that is
  /// `held` is of a verdict that the job may recover from, and is printed only if it is
  /// interrupted.
  enum class report_stage : std::uint8_t { blank, writing, written, held };

  /// From the launcher: its `this_version`.
  std::uint32_t version;
  /// Whether the latest job ended in a verdict.
  std::atomic<bool> has_failed;
  /// Whether it has stopped waiting for ranks that run on after that verdict.
  std::atomic<bool> has_stragglers;
  /// `report` may be read once this is `written` or `held`.
  std::atomic<report_stage> stage;
  /// The text of that verdict, ending in a zero.
  std::array<char, 65536> report;
  /// One for each process, by its number.
  std::array<seat, most_processes> seats;
  /// From the launcher: the signal that the processes are about to get. They wait on it as a futex.
  std::atomic<std::uint32_t> wants_flush;
};

} // namespace actors::experimental
