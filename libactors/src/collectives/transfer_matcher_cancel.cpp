// The part of a transfer_matcher that takes receives back, for its own rank and for the peer.

#include "collectives/transfer_matcher.hpp"

#include <algorithm>

namespace actors::detail {

namespace {

void end_cancelled(pending_call& receive, call_listener& listener) {
  receive.transfer.is_cancelled = true;
  listener.on_complete(receive);
}

} // namespace

pace transfer_matcher::advance_cancels(call_listener& listener) {
  bool has_moved = begin_cancels(listener);
  auto try_send = [&](packet_kind kind, call_serial serial) {
    bool is_sent = links_.try_send(route_, {.kind = kind, .serial = serial}, {});
    has_moved |= is_sent;
    return is_sent;
  };

  // A retraction goes even if its receive has been matched since, because the peer waits for it.
  while (!unsent_retractions_.empty() &&
         try_send(packet_kind::retraction, unsent_retractions_.back()))
    unsent_retractions_.pop_back();

  auto next_retracted = [this](notice_iterator from) {
    return std::ranges::find_if(from, early_.end(), &early_notice::is_retracted);
  };
  auto notice = next_retracted(early_.begin());
  while (notice != early_.end() && try_send(packet_kind::retracted, notice->head.serial))
    notice = next_retracted(erase_notice(notice));

  has_cancel_work_ = !unsent_retractions_.empty() || notice != early_.end();
  return has_moved ? pace::moved : pace::idle;
}

// The notice goes ahead of the retraction, for which there may be no room until the peer reads.
bool transfer_matcher::begin_cancels(call_listener& listener) {
  bool has_begun = false;
  auto is_new = [](const pending_call* each) {
    return each->transfer.wants_cancel && each->standing == call_standing::open;
  };
  for (pending_call* each : unmatched_) {
    if (!is_new(each))
      continue;
    unsent_retractions_.push_back(each->serial);
    each->standing = call_standing::retracting;
    job_.tell_rank(route_.peer, retraction_notice{rank_});
    has_begun = true;
  }
  std::size_t unheard_of = std::erase_if(unannounced_, [&](pending_call* each) {
    if (!is_new(each))
      return false;
    end_cancelled(*each, listener);
    return true;
  });
  posted_ -= unheard_of;
  return has_begun || unheard_of != 0;
}

void transfer_matcher::read_retraction(const envelope& head, call_listener& listener) {
  if (head.kind == packet_kind::retraction) {
    --retractions_due_;
    auto notice = std::ranges::find(early_, head.serial,
                                    [](const early_notice& each) { return each.head.serial; });
    if (notice != early_.end())
      has_cancel_work_ = notice->is_retracted = true;
  } else if (auto mine = std::ranges::find(unmatched_, head.serial, &pending_call::serial);
             mine != unmatched_.end()) {
    pending_call& receive = **mine;
    unmatched_.erase(mine);
    end_cancelled(receive, listener);
  }
}

} // namespace actors::detail
