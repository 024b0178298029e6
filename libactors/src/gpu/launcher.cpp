#include "gpu/launcher.hpp"

#include "device/buffer_access.hpp"
#include "gpu/op_transfers.hpp"
#include "protocol/call.hpp"

#include <algorithm>

namespace actors::detail {

bool launcher::is_direct(const device_op& op) const {
  if (op.graph_step)
    return true;
  if (op.what == operation::replay)
    return !op.graph->has_own_steps();
  return !op.is_lacking_in_nccl() && !is_scan(op.what) && links_.is_connected_for(op);
}

void launcher::launch(device_op& op) {
  if (op.graph_step) {
    op.graph->add_to_step(*op.graph_step, op.copy());
    return;
  }
  launched_ = &op;
  if (!gpu_) {
    first_stream_ = setup_.device->stream(0);
    gpu_ = setup_.device->take_gpu();
  }
  // NCCL leaves a group open on this thread if it is the first to find the device unusable.
  gpu_scope scope{*gpu_};
  if (!op.stream && own_stream_ == nullptr)
    own_stream_ = gpu_->make_stream(gpu::priority::high);
  profiler_range range{op.name};
  stream_ = op.stream.value_or(own_stream_);
  try {
    follow(op);
    issue(op);
  } catch (...) {
    try {
      op.done = {gpu_, stream_};
    } catch (const device_error&) { // NOLINT(bugprone-empty-catch)
      // A GPU that has faulted runs nothing any more.
    }
    throw;
  }
  op.done = {gpu_, stream_};
  if (op.is_captured)
    op.graph->lead_calls(stream_);
  else
    tail_stream_ = stream_ == own_stream_ || stream_ == first_stream_ ? stream_ : nullptr;
}

void launcher::follow(const device_op& op) const {
  for (std::size_t at = 0; at < op.ready.size(); ++at)
    if (op.followed[at] != stream_)
      op.ready[at].hold_back(stream_);
  if (op.is_captured)
    op.graph->follow_calls(stream_);
  else if (const stream_mark* tail = ops_.tail(); tail != nullptr && tail_stream_ != stream_)
    tail->hold_back(stream_);
}

void launcher::issue(device_op& op) {
  if (op.what == operation::send) {
    transfer(op);
    return;
  }
  device_link& link = links_.open(*op.members);
  bool may_move_data = op.shape != extent::fixed || op.count > 0;
  if (may_move_data)
    links_.note(link.carried, op.what);
  if (is_graph_call(op.what)) {
    run_graph_step(op, link);
  } else if (op.what == operation::exchange) {
    allocate_parcels(op);
    links_.meet_in_process(link);
    transfer(op);
  } else if (may_move_data) {
    run_collective(op, link);
  }
}

// The end of a capture has only to follow the calls before it.
void launcher::run_graph_step(device_op& op, device_link& link) {
  if (op.what == operation::capture) {
    std::erase_if(link.graphs, [](const auto& each) { return each.expired(); });
    link.graphs.push_back(op.graph);
    if (link.comm == nullptr)
      op.graph->keep_calls_apart();
  } else if (op.what == operation::replay) {
    op.graph->launch(stream_, [this](const device_op& step) { issue(*step.copy()); });
    links_.meet_in_process(link);
  }
}

void launcher::run_collective(device_op& op, device_link& link) {
  bool is_native = link.comm != nullptr && !op.is_lacking_in_nccl();
  if (is_reduction(op.what) && !is_native) {
    if (link.comm != nullptr)
      links_.note_staging(link, what_nccl_lacks(*op.type, op.op));
    begin_staging();
    staging_.reduce(op, link.id, stream_);
    return;
  }
  if (!is_native || op.what == operation::gather || op.what == operation::scatter ||
      op.what == operation::all_to_all) {
    list_transfers(op);
    transfer(op);
    return;
  }
  if (is_scan(op.what) && op.reduction) {
    scan(op, *op.reduction, link);
    return;
  }
  calls_.clear();
  if (op.shape == extent::fixed) {
    add_native(op, op.what, op.in, op.out, op.count, op.root);
  } else {
    // With a count for each rank, an all-gather is a broadcast from each, and a reduce-scatter is a
    // reduction to each. All ranks know all counts, so they skip the same empty ones.
    bool gathers = op.what == operation::all_gather;
    std::size_t offset = 0;
    for (int root = 0; root < op.size(); ++root) {
      std::size_t count = (gathers ? op.out_counts : op.in_counts)[root];
      if (count > 0 && gathers)
        add_native(op, operation::broadcast, op.in, op.out + offset, count, root);
      else if (count > 0)
        add_native(op, operation::reduce, op.in + offset, op.out, count, root);
      offset += count * op.type->size;
    }
  }
  links_.launch(link, calls_, stream_);
}

void launcher::add_native(const device_op& op, operation what, const std::byte* in, std::byte* out,
                          std::size_t count, int root) {
  nccl_call& call = calls_.emplace_back(nccl_call{what, in, out, count * op.type->size, root});
  if (op.reduction) {
    call.count = count * op.reduction->parts;
    call.kind = op.reduction->kind;
    call.op = op.reduction->op;
  }
  if (what == operation::broadcast && op.rank != root)
    call.in = out;
  if (what == operation::reduce && op.rank != root)
    call.out = nullptr;
}

// NCCL has no scan. Each rank offers its data to the ranks from itself on, and the operator's
// identity to those before it, and one reduce-scatter then gives every rank its running total.
void launcher::scan(const device_op& op, const nccl_reduction& lowered, device_link& link) {
  std::size_t element = op.type->size;
  std::span identity{lowered.identity.data(), element};
  std::byte* scratch = buffer_access::data(op.scratch);
  std::size_t most = op.scratch.size() / (op.size() * element);
  int first = op.rank + (op.what == operation::scan ? 0 : 1);
  for (std::size_t at = 0; at < op.count; at += most) {
    std::size_t count = std::min(most, op.count - at);
    gpu_->fill(scratch, identity, count * first, stream_);
    for (int to = first; to < op.size(); ++to)
      gpu_->copy(scratch + to * count * element, op.in + at * element, count * element, stream_);
    calls_.clear();
    add_native(op, operation::reduce_scatter, scratch, op.out + at * element, count, 0);
    links_.launch(link, calls_, stream_);
  }
}

// Peers' kernels may already be waiting for this rank, so the pool is told not to free anything.
void launcher::allocate_parcels(device_op& op) {
  for (int peer = 0; peer < op.size(); ++peer) {
    const buffer& parcel = op.received.emplace_back(setup_.device->allocate(
        op.type->kind, {op.out_counts[peer]}, memory_kind::device, trimming::last_resort));
    op.transfers.push_back(
        {operation::recv, peer, buffer_access::data(parcel), parcel.size_bytes()});
  }
  stream_mark{gpu_, setup_.device->stream(0)}.hold_back(stream_);
}

// Two ranks cannot make a link for all members on their own, so until a collective has made one,
// each pair uses one of its own. Both ends see the same, as their device calls are in one order.
//
// NCCL connects each direction on its first use, and fails if one end connects both at once and the
// other does not. The ends may group their transfers differently, so a pair's first goes with an
// empty one each way.
void launcher::transfer(device_op& op) {
  keep_remote(op, *gpu_, stream_);
  device_link* shared = links_.find(*op.members);
  std::vector<staged_transfer> staged;
  calls_.clear();
  for (auto one = op.transfers.begin(); one != op.transfers.end(); ++one) {
    device_link& link = shared != nullptr ? *shared : links_.open(pair_of(op, *one));
    int peer = shared != nullptr ? one->peer : 1 - link.rank;
    if (link.comm == nullptr) {
      staged.push_back({one->what, {link.id, (*op.members)[one->peer]}, one->data, one->bytes});
      continue;
    }
    if (links_.note(link.connected, peer))
      for (operation way : {operation::send, operation::recv})
        calls_.push_back({.what = way, .peer = peer});
    calls_.push_back({one->what, one->data, one->data, one->bytes, peer});
    if (one + 1 == op.transfers.end() || (shared == nullptr && one[1].peer != one->peer)) {
      links_.launch(link, calls_, stream_);
      calls_.clear();
    }
  }
  if (staged.empty())
    return;
  begin_staging();
  staging_.transfer(staged, stream_);
}

void launcher::begin_staging() const {
  ops_.require_running();
  launched_->is_staged = true;
  setup_.hooks.wake();
}

} // namespace actors::detail
