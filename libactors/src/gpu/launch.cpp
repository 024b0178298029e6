// Turns an agreed job into NCCL calls. Whatever is not reduced travels as bytes.

#include "gpu/launch.hpp"

#include "device/buffer_access.hpp"
#include "device/cuda/entry_points.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace actors::detail {

namespace {

ncclDataType_t nccl_type(element_kind kind) {
  switch (kind) {
  case element_kind::i8:
    return ncclInt8;
  case element_kind::i32:
    return ncclInt32;
  case element_kind::i64:
    return ncclInt64;
  case element_kind::u32:
    return ncclUint32;
  case element_kind::u64:
    return ncclUint64;
  case element_kind::f16:
    return ncclFloat16;
  case element_kind::bf16:
    return ncclBfloat16;
  case element_kind::f32:
    return ncclFloat32;
  case element_kind::f64:
    return ncclFloat64;
  default:
    return ncclUint8;
  }
}

ncclRedOp_t nccl_operator(reduce_op op) {
  switch (op) {
  case reduce_op::prod:
    return ncclProd;
  case reduce_op::min:
    return ncclMin;
  case reduce_op::max:
    return ncclMax;
  case reduce_op::avg:
    return ncclAvg;
  default:
    return ncclSum;
  }
}

/// Shows a name in NVIDIA's profilers while it lives.
class profiler_range {
public:
  explicit profiler_range(const std::string& name) { cuda().push_range(name.c_str()); }
  profiler_range(const profiler_range&) = delete;
  profiler_range& operator=(const profiler_range&) = delete;
  ~profiler_range() { cuda().pop_range(); }
};

class launcher {
public:
  launcher(nccl_op& job, const nccl_api& nccl, device_state& device, stream_handle stream,
           launch_site& site)
      : job_(job), nccl_(nccl), device_(device), gpu_(*device.take_gpu()), stream_(stream),
        site_(site), size_(static_cast<int>(job.members->size())),
        type_(nccl_type(job.reduction.kind)), op_(nccl_operator(job.reduction.op)) {}

  void run() {
    if (job_.what == operation::send) {
      between_peers();
      return;
    }
    ncclComm_t comm = site_.comm(*job_.members);
    if (job_.shape == extent::fixed && job_.count == 0)
      return;
    switch (job_.what) {
    case operation::gather:
    case operation::scatter:
    case operation::all_to_all:
      transfer(comm, parts());
      break;
    case operation::exchange:
      allocate_parcels();
      transfer(comm, job_.transfers);
      break;
    case operation::scan:
    case operation::exclusive_scan:
      scan(comm);
      break;
    default:
      if (job_.shape == extent::fixed)
        native(comm);
      else
        nccl_.group([&] { once_per_root(comm); });
      site_.settle(comm);
    }
  }

private:
  void native(ncclComm_t comm) const {
    std::size_t bytes = job_.count * job_.element_size;
    std::size_t reduced = job_.count * job_.reduction.parts;
    if (job_.what == operation::broadcast)
      broadcast(comm, job_.out, bytes, job_.root);
    else if (job_.what == operation::reduce)
      reduce(comm, job_.in, job_.count, job_.root);
    else if (job_.what == operation::all_reduce)
      nccl_.check(nccl_.ncclAllReduce(job_.in, job_.out, reduced, type_, op_, comm, stream_),
                  "ncclAllReduce");
    else if (job_.what == operation::reduce_scatter)
      nccl_.check(nccl_.ncclReduceScatter(job_.in, job_.out, reduced, type_, op_, comm, stream_),
                  "ncclReduceScatter");
    else
      nccl_.check(nccl_.ncclAllGather(job_.in, job_.out, bytes, ncclUint8, comm, stream_),
                  "ncclAllGather");
  }

  void broadcast(ncclComm_t comm, std::byte* to, std::size_t bytes, int root) const {
    const std::byte* from = job_.rank == root ? job_.in : to;
    nccl_.check(nccl_.ncclBroadcast(from, to, bytes, ncclUint8, root, comm, stream_),
                "ncclBroadcast");
  }

  void reduce(ncclComm_t comm, const std::byte* from, std::size_t count, int root) const {
    std::byte* to = job_.rank == root ? job_.out : nullptr;
    nccl_.check(
        nccl_.ncclReduce(from, to, count * job_.reduction.parts, type_, op_, root, comm, stream_),
        "ncclReduce");
  }

  // With a count for each rank, an all-gather is a broadcast from each, and a reduce-scatter is a
  // reduction to each. All ranks know all counts, so they skip the same empty ones.
  void once_per_root(ncclComm_t comm) const {
    bool gathers = job_.what == operation::all_gather;
    std::size_t offset = 0;
    for (int root = 0; root < size_; ++root) {
      std::size_t count = (gathers ? job_.out_counts : job_.in_counts)[root];
      if (count > 0 && gathers)
        broadcast(comm, job_.out + offset, count * job_.element_size, root);
      else if (count > 0)
        reduce(comm, job_.in + offset, count, root);
      offset += count * job_.element_size;
    }
  }

  /// The sends and receives of a gather, scatter or all-to-all, which is how NCCL does them too.
  std::vector<device_transfer> parts() const {
    std::vector<device_transfer> all;
    auto add = [&](operation way, std::byte* data, const std::vector<std::size_t>& sizes,
                   bool is_whole) {
      if (is_whole) {
        all.push_back({way, job_.root, data, job_.count * job_.element_size});
        return;
      }
      if (job_.what != operation::all_to_all && job_.rank != job_.root)
        return;
      for (int peer = 0; peer < size_; ++peer) {
        std::size_t count = job_.shape == extent::fixed ? job_.count : sizes[peer];
        all.push_back({way, peer, data, count * job_.element_size});
        data += count * job_.element_size;
      }
    };
    add(operation::send, const_cast<std::byte*>(job_.in), job_.in_counts,
        job_.what == operation::gather);
    add(operation::recv, job_.out, job_.out_counts, job_.what == operation::scatter);
    return all;
  }

  // Peers' kernels may already be waiting for this rank, so the pool is told not to free anything.
  void allocate_parcels() {
    for (int peer = 0; peer < size_; ++peer) {
      const buffer& parcel = job_.received.emplace_back(device_.allocate(
          job_.kind, {job_.out_counts[peer]}, memory_kind::device, trimming::last_resort));
      job_.transfers.push_back(
          {operation::recv, peer, buffer_access::data(parcel), parcel.size_bytes()});
    }
    stream_mark{device_.take_gpu(), device_.stream(0)}.hold_back(stream_);
  }

  // NCCL has no scan. Each rank offers its data to the ranks from itself on, and the operator's
  // identity to those before it, and one reduce-scatter then gives every rank its running total.
  void scan(ncclComm_t comm) {
    std::span identity{job_.reduction.identity.data(), job_.element_size};
    std::byte* scratch = buffer_access::data(job_.scratch);
    std::size_t most = job_.scratch.size() / (size_ * job_.element_size);
    int first = job_.rank + (job_.what == operation::scan ? 0 : 1);
    for (std::size_t at = 0; at < job_.count; at += most) {
      std::size_t count = std::min(most, job_.count - at);
      std::size_t bytes = count * job_.element_size;
      std::size_t offset = at * job_.element_size;
      gpu_.fill(scratch, identity, count * first, stream_);
      for (int to = first; to < size_; ++to)
        gpu_.copy(scratch + to * bytes, job_.in + offset, bytes, stream_);
      nccl_.check(nccl_.ncclReduceScatter(scratch, job_.out + offset, count * job_.reduction.parts,
                                          type_, op_, comm, stream_),
                  "ncclReduceScatter");
      site_.settle(comm);
    }
  }

  /// Copies what this rank sends to itself, and drops those transfers and the empty ones.
  void keep_remote(std::vector<device_transfer>& all) {
    std::ranges::stable_sort(all, {}, &device_transfer::order);
    std::vector<const device_transfer*> sent;
    for (const device_transfer& one : all)
      if (one.peer == job_.rank && one.what == operation::send)
        sent.push_back(&one);
    std::size_t next = 0;
    for (const device_transfer& one : all) {
      if (one.peer != job_.rank || one.what != operation::recv)
        continue;
      if (const std::byte* from = sent.at(next++)->data; one.bytes > 0 && from != one.data)
        gpu_.copy(one.data, from, one.bytes, stream_);
    }
    std::erase_if(
        all, [&](const device_transfer& one) { return one.peer == job_.rank || one.bytes == 0; });
  }

  void send_and_receive(ncclComm_t comm, const std::vector<device_transfer>& all) {
    if (all.empty())
      return;
    nccl_.group([&] {
      for (const device_transfer& one : all)
        if (one.what == operation::send)
          nccl_.check(nccl_.ncclSend(one.data, one.bytes, ncclUint8, one.peer, comm, stream_),
                      "ncclSend");
        else
          nccl_.check(nccl_.ncclRecv(one.data, one.bytes, ncclUint8, one.peer, comm, stream_),
                      "ncclRecv");
    });
    site_.settle(comm);
  }

  void transfer(ncclComm_t comm, std::vector<device_transfer> all) {
    keep_remote(all);
    send_and_receive(comm, all);
  }

  // Two ranks cannot make an NCCL communicator for all members on their own, so until a collective
  // has made one, each pair uses one of its own. Both ends see the same, as their
  // device calls are in one order. Pairs take turns, in an order that all ranks share so that no
  // cycle can form; taking the even neighbours before the odd ones lets a ring finish in three
  // turns at any size.
  void between_peers() {
    const std::vector<int>& members = *job_.members;
    if (ncclComm_t comm = site_.find_comm(members)) {
      transfer(comm, job_.transfers);
      return;
    }
    std::vector<device_transfer> all = job_.transfers;
    keep_remote(all);
    std::map<std::tuple<int, int, int>, std::vector<device_transfer>> turns;
    for (device_transfer one : all) {
      int low = std::min(members[job_.rank], members[one.peer]);
      int distance = std::abs(members[job_.rank] - members[one.peer]);
      one.peer = members[one.peer] == low ? 0 : 1;
      turns[{distance, low / distance % 2, low}].push_back(one);
    }
    for (const auto& [turn, transfers] : turns) {
      auto [distance, parity, low] = turn;
      send_and_receive(site_.comm({low, low + distance}), transfers);
    }
  }

  nccl_op& job_;
  const nccl_api& nccl_;
  device_state& device_;
  gpu& gpu_;
  stream_handle stream_;
  launch_site& site_;
  int size_;
  ncclDataType_t type_;
  ncclRedOp_t op_;
};

} // namespace

void launch(nccl_op& job, const nccl_api& nccl, device_state& device, stream_handle stream,
            launch_site& site) {
  profiler_range range{job.name};
  for (const stream_mark& mark : job.ready)
    mark.hold_back(stream);
  launcher{job, nccl, device, stream, site}.run();
}

} // namespace actors::detail
