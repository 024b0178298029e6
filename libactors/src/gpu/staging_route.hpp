#pragma once

#include "transport/gpu_message.hpp"
#include "transport/links.hpp"

#include <deque>
#include <map>
#include <mutex>

namespace actors::detail {

/// Takes the chunks of staged calls to other processes over the rank's links, which is through
/// shared memory or UCX. Only the holder of the engine's lock may use those.
class staging_route {
public:
  /// For any thread.
  void post(int to, gpu_message::chunk piece) {
    std::scoped_lock lock{mutex_};
    unsent_[to].push_back(std::move(piece));
  }

  /// Sends what it can to `peer`, and returns whether that was anything.
  bool send(links& wires, int peer) {
    std::scoped_lock lock{mutex_};
    std::deque<gpu_message::chunk>& pieces = unsent_[peer];
    std::size_t before = pieces.size();
    while (!pieces.empty() &&
           wires.try_send({peer, route::staging_lane}, {.fingerprint = pieces.front().link},
                          pieces.front().bytes))
      pieces.pop_front();
    return pieces.size() < before;
  }

  static std::optional<gpu_message> receive(links& wires, int peer) {
    std::optional<packet_view> packet = wires.peek({peer, route::staging_lane});
    if (!packet)
      return std::nullopt;
    gpu_message::chunk piece{packet->head.fingerprint,
                             {packet->payload.begin(), packet->payload.end()}};
    wires.pop({peer, route::staging_lane});
    return gpu_message{peer, std::move(piece)};
  }

private:
  std::mutex mutex_;
  std::map<int, std::deque<gpu_message::chunk>> unsent_;
};

} // namespace actors::detail
