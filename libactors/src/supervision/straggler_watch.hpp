#pragma once

#include "protocol/verdict_log.hpp"
#include "supervision/port.hpp"

namespace actors::detail {

/// Follows which ranks have ended. A job ends only when all have, so after a verdict it names those
/// that run on, and says when the other processes, or the client of a service, should stop waiting
/// for them.
class straggler_watch {
public:
  straggler_watch(const supervision_settings& job, supervisor_port& port, int ranks)
      : settings_(job), port_(port), has_ended_(ranks) {}

  /// `has_client` says that the body is a request of a service.
  void begin_body(bool has_client);
  void on_lost(int rank);
  void on_ended(const body_ended& last, seconds now);

  /// `open` is the job's first verdict that stands, or null.
  void on_verdict(const std::shared_ptr<const verdict>& open, seconds now);

  bool have_all_ended() const { return ended_ == std::ssize(has_ended_); }
  bool is_waiting() const { return open_ && !(has_warned_ && has_dismissed_); }

  /// Warns if it is time to. Returns true once, when it is time to leave the stragglers behind.
  bool review(seconds now, bool is_any_shrinking, const verdict_log& verdicts);

private:
  bool is_hopeless(seconds now, const verdict_log& verdicts) const;

  const supervision_settings& settings_;
  supervisor_port& port_;
  std::vector<bool> has_ended_;
  int ended_ = 0;
  bool has_client_ = false;
  bool has_any_returned_ = false;
  std::shared_ptr<const verdict> open_;
  seconds opened_at_{0};
  /// The ranks that have ended without trying to recover, and when.
  std::map<int, seconds> given_up_at_;
  bool has_warned_ = false;
  bool has_dismissed_ = false;
};

} // namespace actors::detail
