#pragma once

// The long phases of all this process's ranks, in all its jobs, for `actors run` to honour.

#include <atomic>
#include <chrono>

namespace actors::detail {

/// From now on `latest` is when the last phase that is under way will end, in ticks of the steady
/// clock, or 0. It must stay valid for as long as the process runs.
void publish_long_phases(std::atomic<std::int64_t>& latest);

/// `phase` only tells one from another.
void note_phase_begin(const void* phase, std::chrono::steady_clock::time_point end);
void note_phase_end(const void* phase) noexcept;

} // namespace actors::detail
