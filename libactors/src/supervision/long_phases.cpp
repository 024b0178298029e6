#include "supervision/long_phases.hpp"

#include <algorithm>
#include <map>
#include <mutex>

namespace actors::detail {

namespace {

struct phase_table {
  std::mutex mutex;
  std::map<const void*, std::int64_t> ends;

  void publish(std::atomic<std::int64_t>& latest) const {
    std::int64_t last = 0;
    for (const auto& [phase, end] : ends)
      last = std::max(last, end);
    latest = last;
  }
};

std::atomic<std::atomic<std::int64_t>*> latest_phase_end{nullptr};

// It is never destroyed, as ranks may run on while another thread exits.
phase_table& open_phases() {
  static auto* table = new phase_table;
  return *table;
}

} // namespace

void publish_long_phases(std::atomic<std::int64_t>& latest) {
  open_phases();
  latest_phase_end = &latest;
}

void note_phase_begin(const void* phase, std::chrono::steady_clock::time_point end) {
  if (std::atomic<std::int64_t>* latest = latest_phase_end) {
    std::scoped_lock lock{open_phases().mutex};
    open_phases().ends[phase] = end.time_since_epoch().count();
    open_phases().publish(*latest);
  }
}

void note_phase_end(const void* phase) noexcept {
  if (std::atomic<std::int64_t>* latest = latest_phase_end) {
    std::scoped_lock lock{open_phases().mutex};
    open_phases().ends.erase(phase);
    open_phases().publish(*latest);
  }
}

} // namespace actors::detail
