// The part of a transfer_matcher that takes receives back, for its own rank and for the peer.

#include "collectives/transfer_matcher.hpp"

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

  for (; !unanswered_retractions_.empty(); unanswered_retractions_.pop_back()) {
    early_notice* notice = early_.find(unanswered_retractions_.back());
    if (notice == nullptr)
      continue;
    if (!try_send(packet_kind::retracted, notice->serial()))
      break;
    early_.erase(*notice);
  }

  has_cancel_work_ = !unsent_retractions_.empty() || !unanswered_retractions_.empty();
  return has_moved ? pace::moved : pace::idle;
}

// The notice goes ahead of the retraction, for which there may be no room until the peer reads.
bool transfer_matcher::begin_cancels(call_listener& listener) {
  bool has_begun = false;
  for (; !wanted_back_.empty(); wanted_back_.pop_back()) {
    call_serial serial = wanted_back_.back();
    if (own_call* known = unmatched_.find(serial)) {
      if (known->made->standing != call_standing::open)
        continue;
      unsent_retractions_.push_back(serial);
      known->made->standing = call_standing::retracting;
      job_.tell_rank(route_.peer, retraction_notice{rank_});
      has_begun = true;
    } else if (own_call* unheard_of = unannounced_.find(serial)) {
      end_cancelled(*unheard_of->made, listener);
      unannounced_.erase(*unheard_of);
      --posted_;
      has_begun = true;
    }
  }
  return has_begun;
}

void transfer_matcher::read_retraction(const envelope& head, call_listener& listener) {
  if (head.kind == packet_kind::retraction) {
    unanswered_retractions_.push_back(head.serial);
    --retractions_due_;
    has_cancel_work_ = true;
  } else if (own_call* mine = unmatched_.find(head.serial)) {
    pending_call& receive = *mine->made;
    unmatched_.erase(*mine);
    end_cancelled(receive, listener);
  }
}

} // namespace actors::detail
