#include "supervision/wait_timer.hpp"

#include "protocol/lateness.hpp"
#include "protocol/report.hpp"
#include "protocol/report_stacks.hpp"

#include <algorithm>

namespace actors::detail {

seconds wait_timer::now() {
  seconds reading = port_.now();
  return now_ += std::min(reading - std::exchange(last_reading_, reading), seconds{1});
}

void wait_timer::begin_request() {
  progressed_at_ = now();
  for (wait& each : waits_)
    each.warned_at.reset();
}

void wait_timer::stamp(snapshot& positions) {
  seconds time = now();
  std::uint64_t progress = 0;
  for (const position& at : positions) {
    progress += at.last_serial + at.body + (at.has_ended ? 1 : 0);
    progressed_at_ = std::max(progressed_at_, time - at.since_phase);
  }
  if (std::exchange(progress_, progress) != progress)
    progressed_at_ = time;
  for (std::size_t rank = 0; rank < positions.size(); ++rank) {
    positions[rank].stalled = time - progressed_at_;
    wait& known = waits_[rank];
    if (std::exchange(known.id, positions[rank].wait_id) != positions[rank].wait_id)
      known.since = time;
    positions[rank].waited = positions[rank].awaited.empty() ? seconds{0} : time - known.since;
  }
}

std::optional<verdict> wait_timer::review(const wait_graph& graph) {
  std::vector<seconds> since_phase = time_since_long_phase(graph);
  for (std::size_t rank = 0; rank < waits_.size(); ++rank)
    waits_[rank].since = std::max(waits_[rank].since, now_ - since_phase[rank]);

  std::optional<verdict> late = find_late(graph, settings_.warn_after);
  if (!late || now_ < next_warning_)
    return std::nullopt;
  bool is_news = std::ranges::any_of(late->suspects, [&](int rank) {
    return waits_[rank].warned_at != graph.at(rank).last_serial;
  });
  return is_news ? late : std::nullopt;
}

void wait_timer::warn(const wait_graph& graph, verdict late) {
  for (int rank : late.suspects)
    waits_[rank].warned_at = graph.at(rank).last_serial;
  late.stacks = stacks_for(graph, late);
  port_.warn(warning_text(late));
  next_warning_ = now_ + settings_.warn_after;
}

} // namespace actors::detail
