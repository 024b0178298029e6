#include "supervision/straggler_watch.hpp"

#include "protocol/dispute.hpp"
#include "protocol/text.hpp"

#include <fmt/format.h>

namespace actors::detail {

namespace {

/// How long after a verdict the ranks that hold up the job's end are named.
constexpr seconds straggler_time{5};

/// The same where a rank has failed. Nothing else would show its error meanwhile.
constexpr seconds straggler_time_after_failure{1};

/// How long other processes wait for them once a rank has given up.
constexpr seconds dismissal_time{3};

} // namespace

void straggler_watch::begin_body(bool has_client) {
  has_client_ = has_client;
  has_ended_.assign(has_ended_.size(), false);
  ended_ = 0;
  has_any_returned_ = has_dismissed_ = false;
  given_up_at_.clear();
}

void straggler_watch::on_lost(int rank) {
  ended_ += has_ended_[rank] ? 0 : 1;
  has_ended_[rank] = true;
}

void straggler_watch::on_ended(const body_ended& last, seconds now) {
  on_lost(last.rank);
  has_any_returned_ = true;
  if (last.has_given_up)
    given_up_at_.emplace(last.rank, now);
}

void straggler_watch::on_verdict(const std::shared_ptr<const verdict>& open, seconds now) {
  if (open == open_ || (open && open->is_cancellation()))
    return;

  open_ = open;
  opened_at_ = now;
  has_warned_ = false;
}

// Until some rank gives up, those that run on may be on their way to a shrink.
bool straggler_watch::is_hopeless(seconds now, const verdict_log& verdicts) const {
  auto rules_out_recovery = [&](const std::pair<const int, seconds>& ended) {
    bool is_the_failure = open_->kind == fault::failed && open_->is_directly_suspect(ended.first);
    return now - ended.second >= dismissal_time && !is_the_failure &&
           verdicts.recovery_without(ended.first) == nullptr;
  };
  bool has_waited_enough = has_client_ && open_->kind == fault::timeout &&
                           (now - opened_at_ >= dismissal_time ||
                            std::ranges::includes(open_->suspects, ranks_where(has_ended_, false)));
  return has_waited_enough || std::ranges::any_of(given_up_at_, rules_out_recovery) ||
         now - opened_at_ >= settings_.timeout + dismissal_time;
}

bool straggler_watch::review(seconds now, bool is_any_shrinking, const verdict_log& verdicts) {
  if (!open_ || have_all_ended())
    return false;
  bool dismisses = !is_any_shrinking && is_hopeless(now, verdicts) &&
                   !std::exchange(has_dismissed_, true) && (settings_.has_launcher || has_client_);
  seconds patience = open_->kind == fault::failed ? straggler_time_after_failure : straggler_time;
  if (has_any_returned_ && (dismisses || now - opened_at_ >= patience) &&
      !std::exchange(has_warned_, true)) {
    std::vector<int> late = ranks_where(has_ended_, false);
    port_.warn_of_stragglers(
        fmt::format("the job has the verdict {} on {}, but cannot end before {} of {}",
                    to_string(open_->kind), rank_list(open_->suspects),
                    late.size() == 1 ? "the body" : "the bodies", rank_list(late)),
        *open_);
  }
  return dismisses;
}

} // namespace actors::detail
