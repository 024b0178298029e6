#include "supervision/wait_timer.hpp"

#include "protocol/lateness.hpp"
#include "protocol/report.hpp"

namespace actors::detail {

seconds wait_timer::now() {
  auto reading = std::chrono::steady_clock::now();
  return now_ += std::min<seconds>(reading - std::exchange(last_reading_, reading), seconds{1});
}

void wait_timer::stamp(snapshot& positions) {
  seconds time = now();
  for (std::size_t rank = 0; rank < positions.size(); ++rank) {
    wait& known = waits_[rank];
    if (std::exchange(known.id, positions[rank].wait_id) != positions[rank].wait_id)
      known.since = time;
    positions[rank].waited = positions[rank].awaited.empty() ? seconds{0} : time - known.since;
  }
}

void wait_timer::review(const wait_graph& graph) {
  std::vector<seconds> since_phase = time_since_long_phase(graph);
  for (std::size_t rank = 0; rank < waits_.size(); ++rank)
    waits_[rank].since = std::max(waits_[rank].since, now_ - since_phase[rank]);

  std::optional<verdict> late = find_late(graph, settings_.warn_after);
  if (!late || now_ < next_warning_)
    return;
  bool is_news = false;
  for (int rank : late->suspects)
    if (call_serial last = graph.at(rank).last_serial;
        std::exchange(waits_[rank].warned_at, last) != last)
      is_news = true;
  if (is_news) {
    settings_.log(log_level::warning, warning_text(*late));
    next_warning_ = now_ + settings_.warn_after;
  }
}

} // namespace actors::detail
