#include "gpu/op_transfers.hpp"

#include <algorithm>
#include <tuple>

namespace actors::detail {

void list_transfers(device_op& op) {
  std::size_t element = op.type->size;
  // A rank's side is one part, for the root or for all; or else it has a part for each rank.
  auto add_whole = [&](operation way, std::byte* data, std::size_t count, bool is_for_all) {
    for (int peer = 0; peer < op.size(); ++peer)
      if (is_for_all || peer == op.root)
        op.transfers.push_back({way, peer, data, count * element});
  };
  auto add_parts = [&](operation way, std::byte* data, const std::vector<std::size_t>& counts) {
    for (int peer = 0; peer < op.size(); ++peer) {
      std::size_t bytes = (op.shape == extent::fixed ? op.count : counts[peer]) * element;
      op.transfers.push_back({way, peer, data, bytes});
      data += bytes;
    }
  };
  auto* in = const_cast<std::byte*>(op.in);
  bool is_root = op.rank == op.root;
  if (op.what == operation::all_to_all || (op.what == operation::scatter && is_root))
    add_parts(operation::send, in, op.in_counts);
  else if (op.what == operation::gather || op.what == operation::all_gather ||
           (op.what == operation::broadcast && is_root))
    add_whole(operation::send, in, op.count, op.what != operation::gather);

  if (op.what == operation::broadcast || op.what == operation::scatter)
    add_whole(operation::recv, op.out, op.count, false);
  else if (op.what != operation::gather || is_root)
    add_parts(operation::recv, op.out, op.out_counts);
}

std::array<int, 2> pair_of(const device_op& op, const device_transfer& one) {
  auto [low, high] = std::minmax((*op.members)[op.rank], (*op.members)[one.peer]);
  return {low, high};
}

// Pairs with links of their own take turns, in an order that all ranks share so that no cycle can
// form; taking the even neighbours before the odd ones lets a ring finish in three turns at any
// size. What a rank sends to itself comes first, the sends before the receives.
void keep_remote(device_op& op, gpu& device, stream_handle stream) {
  std::vector<device_transfer>& all = op.transfers;
  std::ranges::sort(all, {}, [&](const device_transfer& one) {
    auto [low, high] = pair_of(op, one);
    int distance = high - low;
    return std::tuple{distance, distance == 0 ? 0 : low / distance % 2, low, one.what, one.order};
  });
  auto own_pairs = std::ranges::count(all, op.rank, &device_transfer::peer) / 2;
  for (std::ptrdiff_t at = 0; at < own_pairs; ++at) {
    const device_transfer& sent = all[at];
    if (std::byte* to = all[own_pairs + at].data; sent.bytes > 0 && to != sent.data)
      device.copy(to, sent.data, sent.bytes, stream);
  }
  std::erase_if(all,
                [&](const device_transfer& one) { return one.peer == op.rank || one.bytes == 0; });
}

} // namespace actors::detail
