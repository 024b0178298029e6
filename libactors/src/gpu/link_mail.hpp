#pragma once

#include "gpu/queue_setup.hpp"

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>

namespace actors::detail {

class op_queue;

/// The messages by which ranks make a link, and those that carry a staged call's payload. Any
/// thread may deliver one. The rest is for the holder of the turn, and throws `work_stopped`.
class link_mail {
public:
  /// One peer on one link.
  struct address {
    std::uint64_t link = 0;
    int world_rank = 0;

    friend auto operator<=>(const address&, const address&) = default;
  };

  /// The references must outlive it.
  link_mail(const queue_setup& setup, const op_queue& ops) : setup_(setup), ops_(ops) {}

  void deliver(gpu_message message);

  /// Sends to any world rank, this one included.
  void send(int to, gpu_message message);

  /// The hellos of all `members`, in their order.
  std::vector<gpu_message::hello> await_hellos(const std::vector<int>& members);
  gpu_message::welcome await_welcome(const std::vector<int>& members);

  /// Only a few chunks may be on their way to a peer, so that a late one need not store them all.
  bool has_room(address to);
  bool has_chunk(address from);

  /// These wait for that.
  void send_chunk(address to, std::vector<std::byte> bytes);
  std::vector<std::byte> take_chunk(address from);

  /// Returns once all chunks that were sent have been taken.
  void await_credits();

  /// Returns once a message has come since this last returned.
  void await_news();

private:
  struct chunks {
    std::deque<std::vector<std::byte>> arrived;
    int uncredited = 0;
  };

  template <class Condition>
  std::unique_lock<std::mutex> await(Condition is_met);

  const queue_setup& setup_;
  const op_queue& ops_;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool has_news_ = false;
  std::map<std::vector<int>, std::map<int, gpu_message::hello>> hellos_;
  std::map<std::vector<int>, gpu_message::welcome> welcomes_;
  std::map<address, chunks> chunks_;
};

} // namespace actors::detail
