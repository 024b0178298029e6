#pragma once

#include "actors/inbox_limits.hpp"
#include "messaging/inbox_router.hpp"
#include "messaging/outlet_buffer.hpp"

#include <map>

namespace actors::detail {

/// What a rank knows of an inbox from the start.
struct inbox_info {
  communicator_id id = 0;
  std::shared_ptr<const communicator_info> parent;
  /// This rank's number in `parent`.
  int rank = 0;
  std::string name;
  message_list types;
  inbox_limits limits;
};

/// A batch that has come.
struct arrived_batch {
  /// The sender, in the communicator and in the world.
  int from = 0;
  int peer = 0;
  /// The sender wants a credit whenever this many more bytes are handled.
  std::uint64_t credit_step = 0;
  /// The counts of the sender's handled messages, by type.
  message_count* handled = nullptr;
  message_body body;
};

/// What has left a rank and what has reached its end there, since the last `until_quiet`. Replies
/// and credits count too.
struct message_totals {
  std::uint64_t sent = 0;
  std::uint64_t handled = 0;
};

/// The books of one rank's inbox: what waits to be sent, to be handled or to be answered, and how
/// much has passed. It is for the holder of the engine. Peers are world ranks.
class inbox_ledger {
public:
  inbox_ledger(inbox_router& router, const inbox_info& info) : router_(router), info_(info) {}

  communicator_id id() const { return info_.id; }
  const std::shared_ptr<const communicator_info>& parent() const { return info_.parent; }

  /// Packets are held back until `opening` is complete. It must stay until then, or until `drop`.
  void await_agreement(const pending_call& opening);
  bool notice_agreement();
  bool is_agreed() const { return is_agreed_; }

  /// The body has let go of the inbox. Replies to its asks are still taken.
  void drop();
  bool is_dropped() const { return is_dropped_; }
  bool was_dropped_in_error() const { return was_dropped_in_error_; }

  // Sending.

  outlet_buffer& outlet_to(int peer);

  /// Sends what `out` holds, and has the timer look after what is written to it next.
  void flush_and_watch(outlet_buffer& out);
  /// The same for the body, which also gets `out` back empty.
  void flush_and_renew(outlet_buffer& out);
  void flush_all();
  void on_timer();

  /// Sends a batch of one message, after what `out` holds.
  void send_alone(outlet_buffer& out, std::size_t type, message_body record);

  /// What the peer's credit must reach before there is room, if it has not.
  std::optional<std::uint64_t> credit_needed(int peer);

  /// The bytes beyond the windows of all peers.
  std::uint64_t overflow() const;

  /// Expects a reply from `peer`, and returns the number of that ask.
  std::uint64_t begin_ask(int peer, const element_type& reply_type, message_body& reply);

  // Receiving.

  void accept(const envelope& head, message_body body);
  bool has_messages() const { return is_agreed_ && !batches_.empty(); }

  /// Moves batches to `taken` until they have `bytes` in all.
  void take_batches(std::size_t bytes, std::vector<arrived_batch>& taken);
  /// It may take the memory of `done`.
  void note_handled(arrived_batch& done);
  void reply(int peer, packet_kind kind, message_body body);

  // For `until_quiet`.

  message_totals totals() const;
  bool is_quiet() const;

  /// Starts the counts over, and lets in the messages of ranks that have done so already.
  void begin_round();

  // As in `inbox_calls`.

  bool push(pending_call& made);
  void remove(pending_call& aborted);
  inbox_position describe();
  void explain_mismatches(std::vector<posted_call>& calls) const;

  template <class Visit>
  void for_each_call(Visit visit) const {
    for (const auto& [peer, books] : accounts_) {
      for (const open_ask& each : books.asks)
        if (each.call != nullptr)
          visit(*each.call);
      for (pending_call* each : books.room_waits)
        visit(*each);
    }
  }

private:
  /// A reply can come before its call is posted.
  struct open_ask {
    std::uint64_t number = 0;
    const element_type* reply_type = nullptr;
    /// It lasts as long as the call.
    message_body* destination = nullptr;
    pending_call* call = nullptr;
    std::optional<packet_kind> outcome = {};
    message_body body = {};
  };

  struct account {
    std::optional<outlet_buffer> out;
    std::uint64_t bytes_sent = 0;
    std::uint64_t credit = 0;
    std::uint64_t asked = 0;
    std::deque<open_ask> asks;
    /// In the order of the credit that they need.
    std::deque<pending_call*> room_waits;

    std::vector<message_count> handled;
    std::uint64_t bytes_handled = 0;
    std::uint64_t credited = 0;
    std::uint64_t answered = 0;
  };

  /// A receiver owes credit for less than a step, so a send waits only when a whole window is
  /// unhandled.
  std::uint64_t credit_step() const { return info_.limits.window / 8; }
  std::uint64_t most_uncredited() const {
    return std::max<std::uint64_t>(info_.limits.window, info_.limits.window + credit_step());
  }

  account& account_of(int peer);
  void flush(outlet_buffer& out);
  void send_batch(int peer, message_body body);
  void send(int peer, packet_kind kind, std::uint64_t serial, message_body body);
  void accept_reply(account& books, const envelope& head, message_body body);
  bool settle(account& books, const std::deque<open_ask>::iterator& ask);

  inbox_router& router_;
  const inbox_info& info_;
  std::map<int, account> accounts_;
  std::vector<outlet_buffer*> listed_;
  /// The memory of handled batches. It is in this core's cache, and so the best for the next ones.
  std::vector<std::vector<std::byte>> spare_;

  const pending_call* opening_ = nullptr;
  std::vector<inbox_packet> held_;
  bool is_agreed_ = false;
  bool is_dropped_ = false;
  bool was_dropped_in_error_ = false;

  /// How many times all has been quiet.
  std::uint64_t round_ = 0;
  std::deque<arrived_batch> batches_;
  std::deque<arrived_batch> next_round_;
  message_totals replies_and_credits_;

  /// The handled count at the last survey, and since when surveys have seen it so.
  std::pair<std::uint64_t, std::uint64_t> last_seen_;
  std::optional<clock::time_point> last_seen_since_;
};

} // namespace actors::detail
