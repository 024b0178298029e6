#pragma once

#include "protocol/position.hpp"
#include "transport/arena_view.hpp"

#include <optional>
#include <span>
#include <vector>

namespace actors::detail {

/// One ordered stream of packets to or from a peer.
struct route {
  /// The lane of sends and receives. A communicator's collectives have its id as their lane.
  static constexpr communicator_id transfer_lane = 0;
  /// The lane of all inboxes.
  static constexpr communicator_id inbox_lane = 2;
  /// The lane of staged device calls, between processes only.
  static constexpr communicator_id staging_lane = 3;

  /// A world rank.
  int peer = 0;
  communicator_id lane = transfer_lane;

  friend auto operator<=>(const route&, const route&) = default;
};

enum class packet_kind : std::uint8_t {
  /// Announces a send; the payload is the data if it is small, or else may be its address.
  offer,
  /// Announces a receive; the payload may be the buffer's address.
  demand,
  /// Announces a receive of any length.
  open_demand,
  /// Announces a receive of at most `bytes`; the payload may be the buffer's address.
  bounded_demand,
  /// Asks to take back the receive that was announced with this `serial`.
  retraction,
  /// Grants that.
  retracted,
  /// Tells the other end of a transfer that this one is done with its buffer; or, from a sender
  /// that has lent its buffer, that it was still in the call when it heard that.
  release,
  /// Asks for a payload in data packets, and not to read the buffer that was lent.
  refusal,
  /// Part of a payload.
  data,
  /// A `tally`, followed by the inputs that ride on it.
  tally,
  /// A batch of messages for an inbox.
  messages,
  /// What a handler has returned to an `ask`; or the name of its type, if another was asked for.
  reply,
  wrong_reply,
  /// How many bytes of the recipient's messages the sender has handled.
  credit,
  /// Between links themselves: so many `bytes` no longer fill the recipient's stream.
  room,
};

struct envelope {
  packet_kind kind = packet_kind::data;
  /// Links may set these two for their own use: the packet's lane is `communicator`; and it is cut
  /// up, with more to follow.
  bool is_collective = false;
  bool continues = false;
  /// In an offer between threads: the sender will copy all of the payload. It never leaves a
  /// process.
  bool is_far = false;
  int tag = 0;
  communicator_id communicator = 0;
  /// In an announcement, the sender's call; after it, the recipient's.
  call_serial serial = 0;
  std::uint64_t fingerprint = 0;
  std::uint64_t bytes = 0;
};

/// What one member tells another in a round of the agreement on a collective: what the calls that
/// it has heard of have in common. They agree if the range is one value and the balance is zero.
struct tally {
  std::uint64_t lowest_fingerprint = 0;
  std::uint64_t highest_fingerprint = 0;
  std::uint64_t balance = 0;
  /// The member that the sender has had to wait for last, or else the sender.
  std::int64_t last_arrival = 0;
};

/// A packet that has arrived. It is valid until it is popped.
struct packet_view {
  envelope head;
  std::span<const std::byte> payload;
  /// The container that holds the payload, if it was moved here.
  parcel_array moved = {};
};

/// A packet with its own payload, such as one that travels as a message to a rank's actor.
struct owned_packet {
  route from;
  envelope head;
  std::vector<std::byte> payload = {};
  /// Or a container that was moved, as an array of one. For an inbox, a buffer beside the payload.
  std::shared_ptr<void> parcel = {};
  const parcel_table* parcel_type = nullptr;
};

/// Appends all of `from` to `to`, and empties it.
void move_all(std::vector<owned_packet>& from, std::vector<owned_packet>& to);

/// Uses a packet at once. It may be called inside the network, and so runs no user's code.
class packet_reader {
public:
  /// Returns false to leave the packet in its stream.
  virtual bool read(const packet_view& packet) noexcept = 0;

protected:
  ~packet_reader() = default;
};

/// One rank's reliable, ordered packet streams to all others. A packet's arrival rings the
/// recipient's doorbell, and so does new room in a stream that was full.
class links {
public:
  virtual ~links() = default;

  /// Whether the two ends of a transfer with `peer` may use each other's addresses.
  virtual bool shares_memory(int peer) const = 0;

  /// For such a peer: whether its core is far, as a `distance_gauge` has it.
  virtual bool is_far(int /*peer*/) { return false; }

  /// The arenas in which `peer` and this rank can lend each other buffers, if any.
  virtual arena_view arenas_with(int /*peer*/) const { return {}; }

  /// The most bytes that may ride on an announcement to or from `peer`.
  virtual std::size_t eager_limit(int peer) const = 0;

  /// The size that payloads are best cut into, the same on all ranks. A packet on the transfer lane
  /// must not be larger.
  virtual std::size_t piece_bytes() const = 0;

  /// Copies a packet into the stream, unless that is full; the next packet on its route must then
  /// be the same one. A stream does not stay full while its recipient is polling its links in vain.
  virtual bool try_send(route to, const envelope& head, std::span<const std::byte> payload) = 0;

  /// Sends one of `parcels` as a data packet, by moving it where that is possible.
  virtual bool try_send_parcel(route to, const parcel_array& parcels, std::size_t index) {
    return try_send(to, {}, parcels.bytes(index));
  }

  /// Sends a round of an agreement with the inputs that ride on it, under the rule of `try_send`.
  virtual bool try_send_tally(route to, const tally& so_far, std::span<const std::byte> inputs);

  /// Takes the next such round, if it has come.
  virtual std::optional<tally> try_receive_tally(route from, std::vector<std::byte>& inputs);

  /// Sends on the inbox lane, under the rule of `try_send`. If it succeeds, it may have moved from
  /// `packet`. A parcel reaches only a peer in this process.
  virtual bool try_send_to_inbox(int peer, owned_packet& packet) = 0;

  /// Appends what has arrived on the inbox lane from any peer. Only their envelopes say from whom.
  virtual void collect_for_inboxes(std::vector<owned_packet>& arrived) = 0;

  virtual std::optional<packet_view> peek(route from) = 0;
  virtual void pop(route from) = 0;

  /// `peek`, `read` and `pop` in one, which can save a copy. Returns whether one was read.
  virtual bool try_read(route from, packet_reader& reader) {
    std::optional<packet_view> arrived = peek(from);
    if (!arrived || !reader.read(*arrived))
      return false;
    pop(from);
    return true;
  }

private:
  std::vector<std::byte> tally_packet_;
};

} // namespace actors::detail
