#pragma once

#include "gpu/captured_graph.hpp"
#include "gpu/launch_tally.hpp"
#include "gpu/link_mail.hpp"
#include "gpu/nccl_library.hpp"
#include "gpu/op_queue.hpp"

namespace actors::detail {

/// What carries the device calls among some ranks: an NCCL communicator, or the host.
///
/// All device work of a job is in one order, so communicators with the same members share a link.
/// It lasts until the job ends: ending one can wait for peers' kernels that wait for this rank.
struct device_link {
  std::uint64_t id = 0;
  /// World ranks.
  std::vector<int> members;
  /// This rank's number on it.
  int rank = 0;
  /// Null if its calls are staged.
  nccl_comm comm = nullptr;
  std::shared_ptr<launch_tally> tally = {};
  /// The members that NCCL has connected it with, for sends and receives.
  std::set<int> connected = {};
  /// The collectives that it has carried.
  std::set<operation> carried = {};
  std::vector<std::weak_ptr<captured_graph>> graphs = {};
};

/// One rank's links, from their making to their end.
class link_table {
public:
  /// The references must outlive it.
  link_table(const queue_setup& setup, op_queue& ops, link_mail& mail)
      : setup_(setup), ops_(ops), mail_(mail) {}

  // For any thread.

  /// Whether these world ranks have a link.
  bool has_link(std::span<const int> members) const;

  /// Whether NCCL carries `op`, on links that have connected for its like before.
  bool is_connected_for(const device_op& op) const;

  // For the holder of the turn.

  device_link* find(std::span<const int> members);

  /// The same, made now if need be. All the members must then ask for it.
  device_link& open(std::span<const int> members);

  /// Adds to one of a link's sets, and returns whether `item` is new there.
  template <class T>
  bool note(std::set<T>& known, T item) {
    if (known.contains(item))
      return false;
    std::scoped_lock lock{mutex_};
    return known.insert(item).second;
  }

  /// Queues `calls` as one group, and returns when the members in this process have done so too.
  void launch(device_link& link, std::span<const nccl_call> calls, stream_handle stream);

  /// Returns when the members in this process have called this too.
  void meet_in_process(const device_link& link) const;

  /// Records and logs why calls on `link` are staged.
  void note_staging(const device_link& link, const std::string& reason) const;

  void drop_those_with(const std::set<int>& peers);
  void finalize_all();

  /// Throws what NCCL has met in the background. It may also be called between turns.
  void check_health() const;

  // For the end. These may block behind a kernel that never ends.

  void destroy_all();

  /// Ends the holder of the turn's wait in NCCL too.
  void abort_all();

private:
  struct by_members {
    using is_transparent = void;

    bool operator()(std::span<const int> a, std::span<const int> b) const {
      return std::ranges::lexicographical_compare(a, b);
    }
  };

  gpu_message::welcome meet(const std::vector<int>& members);
  void start_nccl(device_link& link, const gpu_message::welcome& welcome);
  void settle(nccl_comm comm) const;
  void await_peers(const device_link& link, std::span<const nccl_call> transfers) const;
  nccl_comm take_living();
  void discard_graphs();

  const queue_setup& setup_;
  op_queue& ops_;
  link_mail& mail_;
  std::unique_ptr<const nccl_library> nccl_;

  /// Only the holder of the turn changes these, until the end.
  mutable std::mutex mutex_;
  std::map<std::vector<int>, device_link, by_members> links_;
  /// The NCCL communicators that are yet to be ended, including one that is starting.
  std::vector<nccl_comm> living_;
};

} // namespace actors::detail
