#include "supervision/link_watch.hpp"

#include <algorithm>

namespace actors::detail {

namespace {

/// The time between two `check_links`.
constexpr seconds check_time{0.1};

constexpr seconds usual_patience{1};

/// What is left of a grown patience after each check.
constexpr double patience_decay = 0.995;

constexpr std::size_t test_bytes = std::size_t{16} << 10U;

} // namespace

link_watch::link_watch(const supervision_settings& job, const std::vector<int>& neighbours,
                       sender send)
    : send_(std::move(send)), lost_after_(std::max(job.lost_after, 6 * check_time)),
      warn_after_(std::clamp(job.warn_after, 3 * check_time, lost_after_ / 2)),
      least_patience_(
          std::min(usual_patience * std::max(1.0, job.ranks_per_core / 16.0), warn_after_)) {
  for (int process : neighbours)
    links_.push_back({process});
}

const link_watch::link* link_watch::find(int process) const {
  auto found = std::ranges::lower_bound(links_, process, {}, &link::process);
  return found != links_.end() && found->process == process ? &*found : nullptr;
}

void link_watch::send(int process, link_message message) {
  if (!at(process).is_closed())
    send_(process, std::move(message));
}

void link_watch::rely_on(int process) {
  at(process).is_used = true;
}

void link_watch::on_pong(int process) {
  link& one = at(process);
  if (one.state != link_state::good)
    patience_ = std::clamp(2 * (now_ - one.pinged_at.value_or(now_)), patience_, warn_after_);
  one = {.process = process, .is_used = one.is_used, .heard_at = now_};
}

void link_watch::close(int process, link_state why) {
  if (find(process) == nullptr || find(process)->is_closed())
    return;
  send_(process, parting{});
  at(process).state = why;
}

void link_watch::test_all() {
  for (const link& one : links_) {
    send(one.process, ping{std::string(test_bytes, ' ')});
    rely_on(one.process);
  }
}

// Trees that follow each other at once come from deaths, and not from late answers.
void link_watch::note_rebuilding() {
  if (seconds lasted = now_ - rebuilt_at_.value_or(now_);
      lasted > 2 * check_time && lasted < 4 * patience_)
    patience_ = std::min(1.5 * patience_, warn_after_);
  rebuilt_at_ = now_;
}

void link_watch::advance(seconds reading) {
  now_ += std::min(reading - last_reading_.value_or(reading), 2 * check_time);
  last_reading_ = reading;
  patience_ = std::max(least_patience_, patience_ * patience_decay);
  for (link& one : links_)
    if (!one.is_closed())
      look_after(one);
}

void link_watch::look_after(link& one) {
  seconds quiet_for = now_ - one.heard_at;
  if (!one.pinged_at) {
    if (quiet_for >= (one.is_used ? std::min(patience_ / 2, heartbeat()) : heartbeat())) {
      one.is_used = false;
      one.pinged_at = now_;
      send_(one.process, ping{});
    }
  } else if (quiet_for > lost_after_) {
    close(one.process, link_state::timed_out);
  } else if (quiet_for > warn_after_) {
    one.state = link_state::silent;
  } else if (now_ - *one.pinged_at > patience_) {
    one.state = link_state::late;
  }
}

} // namespace actors::detail
