// What the simulated NCCL's kernels do once they run. Collectives meet by their position on the
// communicator, and sends and receives in order for each pair, with no buffering.

#include "actors/half.hpp"
#include "simulator/model.hpp"

#include <algorithm>
#include <cstring>

namespace simulator {

namespace {

constexpr std::byte garbage{0xdd};

communicator::queue& queue_of(const operation& one) {
  if (!is_transfer(one))
    return one.comm->collectives;
  return (one.function == "ncclSend" ? one.comm->sends : one.comm->receives)[one.peer];
}

operation* front_of(const communicator::queue& queue) {
  return queue.empty() ? nullptr : queue.front().get();
}

bool agree(const operation& a, const operation& b) {
  return a.count == b.count && a.type == b.type &&
         (is_transfer(a) || (a.function == b.function && a.op == b.op && a.peer == b.peer));
}

void retire(operation& one) {
  one.is_done = true;
  std::erase_if(queue_of(one), [&](const auto& each) { return each.get() == &one; });
}

template <class Wide>
Wide combine(ncclRedOp_t op, Wide a, Wide b) {
  if (op == ncclMin || op == ncclMax)
    return (op == ncclMin) == (b < a) ? b : a;
  if constexpr (std::is_integral_v<Wide>) {
    auto x = std::uint64_t{static_cast<std::make_unsigned_t<Wide>>(a)};
    auto y = std::uint64_t{static_cast<std::make_unsigned_t<Wide>>(b)};
    return static_cast<Wide>(op == ncclProd ? x * y : x + y);
  } else {
    return op == ncclProd ? a * b : a + b;
  }
}

// It folds from the last rank down, since nothing may rely on NCCL's order.
template <class T, class Wide = T>
void reduce_as(const std::vector<operation*>& all, std::vector<std::byte>& result) {
  ncclRedOp_t op = all[0]->op;
  auto ranks = static_cast<Wide>(all.size());
  for (std::size_t at = 0; at < result.size(); at += sizeof(T)) {
    Wide total{};
    for (std::size_t rank = all.size(); rank-- > 0;) {
      T stored;
      std::memcpy(&stored, all[rank]->in.data() + at, sizeof(T));
      Wide next = stored;
      if (op == ncclAvg && !std::is_integral_v<Wide>)
        next = static_cast<Wide>(next / ranks);
      total = rank + 1 == all.size() ? next : combine(op, total, next);
    }
    T narrow{op == ncclAvg && std::is_integral_v<Wide> ? static_cast<Wide>(total / ranks) : total};
    std::memcpy(result.data() + at, &narrow, sizeof(T));
  }
}

struct type_facts {
  std::size_t size;
  void (*reduce)(const std::vector<operation*>&, std::vector<std::byte>&);
};

const std::map<ncclDataType_t, type_facts> types{
    {ncclInt8, {1, reduce_as<std::int8_t>}},
    {ncclUint8, {1, reduce_as<std::uint8_t>}},
    {ncclInt32, {4, reduce_as<std::int32_t>}},
    {ncclUint32, {4, reduce_as<std::uint32_t>}},
    {ncclInt64, {8, reduce_as<std::int64_t>}},
    {ncclUint64, {8, reduce_as<std::uint64_t>}},
    {ncclFloat16, {2, reduce_as<actors::f16, float>}},
    {ncclBfloat16, {2, reduce_as<actors::bf16, float>}},
    {ncclFloat32, {4, reduce_as<float>}},
    {ncclFloat64, {8, reduce_as<double>}},
};

void run_collective(const std::vector<operation*>& all) {
  const operation& first = *all[0];
  std::vector<std::byte> result;
  if (first.function == "ncclBroadcast" || first.function == "ncclAllGather") {
    for (const operation* each : all)
      result.insert(result.end(), each->in.data(), each->in.data() + each->in.size);
  } else {
    result.resize(first.in.size);
    types.at(first.type).reduce(all, result);
  }
  for (const operation* each : all) {
    std::size_t offset =
        first.function == "ncclReduceScatter" ? each->comm->rank * each->out.size : 0;
    std::copy_n(result.data() + offset, each->out.size, each->out.data());
  }
}

} // namespace

void line_up(const std::shared_ptr<operation>& one) {
  queue_of(*one).push_back(one);
  ++one->comm->launched[is_transfer(*one) ? std::pair{one->function, one->peer}
                                          : std::pair{std::string{}, 0}];
}

bool awaits_a_launch(const model& machine, int gpu) {
  for (const communicator& comm : machine.communicators) {
    if (comm.gpu != gpu || comm.is_aborted)
      continue;
    for (const auto& [key, count] : comm.launched) {
      const auto& [function, peer] = key;
      std::pair<std::string, int> mirror{function == "ncclSend" ? "ncclRecv" : "ncclSend",
                                         comm.rank};
      for (communicator* other : *comm.clique)
        if (function.empty() ? other->launched[key] < count
                             : other->rank == peer && other->launched[mirror] < count)
          return true;
    }
  }
  return false;
}

std::size_t size_of(ncclDataType_t type) {
  return types.at(type).size;
}

std::vector<operation*> counterparts(const operation& mine) {
  const std::vector<communicator*>& clique = *mine.comm->clique;
  if (is_transfer(mine)) {
    communicator& peer = *clique[mine.peer];
    return {front_of((mine.function == "ncclSend" ? peer.receives : peer.sends)[mine.comm->rank])};
  }
  std::vector<operation*> all;
  all.reserve(clique.size());
  for (const communicator* member : clique)
    all.push_back(front_of(member->collectives));
  return all;
}

bool try_to_complete(operation& mine) {
  std::vector<operation*> others = counterparts(mine);
  bool is_first = front_of(queue_of(mine)) == &mine;
  bool has_met = is_first && std::ranges::all_of(others, [&](const operation* other) {
                   return other != nullptr && other->is_running && agree(mine, *other);
                 });
  // An aborted kernel stops waiting, and feeds garbage to the peers that it has already met.
  if (mine.comm->is_aborted) {
    if (!has_met)
      others.clear();
    others.push_back(&mine);
    for (operation* each : others) {
      std::fill_n(each->out.data(), each->out.size, garbage);
      retire(*each);
    }
    return true;
  }
  auto is_stopped = [](const operation* one) {
    return one->comm->error != ncclSuccess || one->comm->is_aborted;
  };
  if (!has_met || is_stopped(&mine) || std::ranges::any_of(others, is_stopped))
    return false;
  if (is_transfer(mine)) {
    const operation& sender = mine.function == "ncclSend" ? mine : *others[0];
    const operation& receiver = mine.function == "ncclSend" ? *others[0] : mine;
    std::copy_n(sender.in.data(), sender.in.size, receiver.out.data());
    retire(mine);
  } else {
    run_collective(others);
  }
  for (operation* each : others)
    retire(*each);
  return true;
}

} // namespace simulator
