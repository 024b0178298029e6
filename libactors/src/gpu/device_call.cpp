#include "gpu/device_call.hpp"

#include "actors/detail/buffer_parcels.hpp"
#include "collectives/call_rules.hpp"
#include "collectives/collective_queue.hpp"
#include "device/buffer_access.hpp"
#include "gpu/device_call_order.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace actors::detail {

namespace {

template <class... Types>
const element_type& type_among(element_kind kind) {
  static constexpr std::array types{&type_of<Types>...};
  static_assert(types.size() == static_cast<std::size_t>(element_kind::opaque));
  return **std::ranges::find(types, kind, &element_type::kind);
}

const element_type& type_with(element_kind kind) {
  return type_among<std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
                    std::uint16_t, std::uint32_t, std::uint64_t, bool, f16, bf16, float, double,
                    std::complex<float>, std::complex<double>, f8_e4m3, f8_e5m2>(kind);
}

std::span<buffer> device_parcels(const call_args& args) {
  return {static_cast<buffer*>(args.parcels.first), args.parcels.count};
}

bool reads_input(const call_args& args, int rank) {
  bool is_from_root = args.what == operation::broadcast || args.what == operation::scatter;
  return args.what != operation::recv && (!is_from_root || rank == args.peer);
}

bool writes_output(const call_args& args, int rank) {
  bool is_to_root = args.what == operation::reduce || args.what == operation::gather;
  return args.what != operation::send && (!is_to_root || rank == args.peer);
}

void describe_collective(device_call& whole, const call& made, call& host_announcement) {
  const call_args& args = made.args;
  device_op& op = *whole.op;
  op.what = args.what;
  op.shape = args.shape;
  op.root = args.peer;
  op.type = args.type;
  op.op = args.op;
  op.in = args.in.data();
  op.out = args.out.data();
  op.count = made.count;
  if (args.what == operation::gather || args.what == operation::all_gather)
    op.count = args.in.size() / args.type->size;
  else if (args.what == operation::scatter)
    op.count = args.out.size() / args.type->size;
  op.in_counts.assign(args.in_counts.begin(), args.in_counts.end());
  op.out_counts.assign(args.out_counts.begin(), args.out_counts.end());
  if (is_reduction(args.what))
    op.reduction = lower_reduction(*args.type, args.op);
  if (args.what != operation::exchange)
    return;

  for (buffer& parcel : device_parcels(args)) {
    op.transfers.push_back({operation::send, static_cast<int>(op.held.size()),
                            buffer_access::data(parcel), parcel.size_bytes()});
    whole.parcel_counts.push_back(parcel.size());
    whole.streams.push_back(parcel.stream());
    op.held.push_back(std::exchange(parcel, {}));
  }
  op.out_counts.resize(whole.parcel_counts.size());
  host_announcement.args = args_for(operation::all_to_all, whole.parcel_counts, op.out_counts);
  host_announcement.count = 1;
}

void describe_transfer(device_call& whole, const call_args& args, call& host_announcement) {
  const std::vector<int>& members = *whole.op->members;
  auto peer = static_cast<int>(std::ranges::find(members, args.peer) - members.begin());
  std::span<const std::byte> data = args.what == operation::send ? args.in : args.out;
  whole.op->what = operation::send;
  whole.transfers.push_back({args.what, peer, const_cast<std::byte*>(data.data()), data.size()});
  host_announcement.args = {.what = args.what, .peer = args.peer, .tag = args.tag};
}

void describe_graph_step(device_call& whole, const call_args& args) {
  whole.op->what = args.what;
  whole.op->graph = *static_cast<const std::shared_ptr<captured_graph>*>(args.parcels.first);
  whole.streams.push_back(args.in_stream);
}

void add_part(device_call& whole, pending_call& part) {
  call& made = part.made;
  const call_args& args = made.args;
  // The host compares the counts of a send and a receive by their payloads, which these lack.
  made.fingerprint += mix(hash_name("device"), is_transfer(args.what) ? made.count : 0);
  call& host_announcement =
      whole.host_announcements.emplace_back(call{.args = {},
                                                 .label = made.label,
                                                 .site = made.site,
                                                 .fingerprint = made.fingerprint,
                                                 .balance = made.balance});
  if (is_transfer(args.what))
    describe_transfer(whole, args, host_announcement);
  else if (is_graph_call(args.what))
    describe_graph_step(whole, args);
  else
    describe_collective(whole, made, host_announcement);
  if (!args.in.empty())
    whole.streams.push_back(args.in_stream);
  if (!args.out.empty())
    whole.streams.push_back(args.out_stream);
  part.device = &whole;
  part.host_announcement = &host_announcement;
  whole.parts.push_back(&part);
}

/// CUDA's three default streams each mean another stream on each thread, or one that ranks share.
bool is_default(stream_handle stream) {
  return reinterpret_cast<std::uintptr_t>(stream) <= 2;
}

void require_capturable(const device_op& op, const captured_graph& graph) {
  if (op.what == operation::exchange)
    throw usage_error{"an exchange makes new buffers, and cannot be captured; use all_to_all_v"};
  if (op.what == operation::capture || op.what == operation::replay)
    throw usage_error{"this rank is already capturing a graph"};
  if (op.members.get() == &graph.members())
    return;
  for (int member : *op.members)
    if (std::ranges::count(graph.members(), member) == 0)
      throw usage_error{fmt::format("its communicator has rank {}, which is not capturing this "
                                    "graph and would not launch it",
                                    member)};
}

} // namespace

void check_placement(call& made, int rank, device_state& device) {
  const call_args& args = made.args;
  if (is_transfer(args.what) && args.peer == no_rank)
    return;
  bool reads = reads_input(args, rank);
  if (reads && writes_output(args, rank) && args.in_on_device != args.out_on_device)
    refuse(made, "one buffer is in device memory and the other in host memory");
  made.on_device = reads ? args.in_on_device : args.out_on_device;
  try {
    std::span<const std::byte> out = args.out;
    bool is_in_place = !args.in.empty() && out.data() == args.in.data();
    for (std::span<const std::byte> data : {args.in, is_in_place ? out.first(0) : out}) {
      if (!data.empty() && made.on_device)
        device.require_on_device(data.data());
      else if (!data.empty())
        device.require_on_host(data.data());
    }
    if (made.on_device && args.what == operation::exchange)
      for (const buffer& parcel : device_parcels(args))
        if (parcel.size() > 0)
          device.require_on_device(buffer_access::data(parcel));
  } catch (const usage_error& problem) {
    refuse(made, problem.what());
  }
}

// NCCL matches a pair's transfers by position, so both ends list them in the order in which the
// other end posted them. That is one order if each end posts those of a group by tag.
void device_call::describe(call_list calls, device_state& device,
                           std::shared_ptr<captured_graph> capture) {
  auto tag_of = [](const pending_call& each) { return each.made.args.tag; };
  if (!std::ranges::is_sorted(calls, {}, tag_of))
    std::ranges::stable_sort(calls, {}, tag_of);
  const collective_queue& on = *calls.front().queue;
  host_announcements.reserve(calls.size());
  op->members = {on.info(), &on.info()->ranks};
  op->rank = on.rank();
  const call& first = calls.front().made;
  op->name = call_name(first.args.what, first.args.shape);
  if (!first.label.empty())
    op->name.append(" \"").append(first.label).push_back('"');

  for (pending_call& each : calls) {
    if (each.made.on_device)
      add_part(*this, each);
    else if (each.made.args.peer != no_rank)
      is_whole_request = false;
  }
  unagreed = parts.size();
  static constexpr std::array<std::byte, 1> group_mark{};
  if (parts.size() > 1)
    for (call& host_announcement : host_announcements)
      host_announcement.args.in = group_mark;
  if (op->what == operation::exchange)
    parcel_stream = device.stream(0);
  std::ranges::sort(streams);
  streams.erase(std::ranges::unique(streams).begin(), streams.end());

  // A request runs on the queue's own stream, beside its caller's work. A blocking call has nothing
  // to run beside, and is spared the waits between streams.
  is_attended = goal == op_stage::launched;
  if (is_attended && !streams.empty() && !is_default(streams.front()))
    op->stream = streams.front();
  op->followed = streams;
  if (capture)
    join_graph(std::move(capture), device);
  else
    op->prepare(device);
  if (!op->graph_step)
    op->mark_streams(device);
}

// The launch thread may be adding an earlier request to the capture, which must not be cut then.
void device_call::join_graph(std::shared_ptr<captured_graph> capture, device_state& device) {
  require_capturable(*op, *capture);
  if (streams.empty())
    op->followed.push_back(capture->stream());
  goal = op_stage::launched;
  op->is_captured = true;
  op->prepare(device);
  op->graph = graph = std::move(capture);
  captured_in = graph->current_step();
  if (op->what == operation::end_capture ||
      !(op->is_lacking_in_nccl() || graph->keeps_calls_apart())) {
    is_open_in_graph = true;
    ++graph->open_requests;
  } else if (graph->open_requests > 0) {
    throw usage_error{what_nccl_lacks(*op->type, op->op) +
                      ", so wait for the earlier requests of this capture first"};
  } else {
    op->graph_step = graph->cut(op->followed);
    op->followed.clear();
  }
}

void device_call::settle_for_launch() {
  goal = op_stage::launched;
  if (std::ranges::any_of(parts, &pending_call::is_over))
    return;
  is_attended = true;
  if (queue != nullptr && !is_claimed && order.may_claim(*this))
    is_claimed = queue->claim(*op) == device_queue::launcher_of::caller;
}

void device_call::launch_if_claimed() noexcept {
  if (!std::exchange(is_claimed, false))
    return;
  queue->launch(*op);
  if (op->reached() == op_stage::abandoned)
    parts.front()->aborted_by = verdict::in(op->verdict);
}

// In a capture nothing finishes, so a wait for the end orders the streams of the buffers instead.
void device_call::order_in_graph(std::span<const stream_handle> followers) {
  graph->open_requests -= std::exchange(is_open_in_graph, false) ? 1 : 0;
  if (!graph->is_open())
    return;
  for (stream_handle follower : followers.empty() && !is_attended ? streams : followers) {
    if (captured_in == graph->current_step())
      op->done.hold_back(follower);
    else
      graph->draw_in(follower);
  }
}

void device_call::conclude(std::span<const stream_handle> followers) {
  launch_if_claimed();
  if (std::ranges::any_of(parts,
                          [](const pending_call* each) { return each->aborted_by != nullptr; }))
    return;
  if (graph) {
    order_in_graph(followers);
  } else if (op->reached() != op_stage::finished) {
    for (stream_handle follower : followers)
      if (follower != op->stream)
        op->done.hold_back(follower);
    if (op->what == operation::exchange && parcel_stream != op->stream)
      op->done.hold_back(parcel_stream);
  }
  if (op->what == operation::exchange)
    std::ranges::move(op->received, device_parcels(parts.front()->made.args).begin());
  op->received.clear();
}

void device_call::release() noexcept {
  launch_if_claimed();
  if (std::exchange(is_open_in_graph, false))
    --graph->open_requests;
  if (queue == nullptr)
    op->let_go();
  else if (op->reached() == op_stage::abandoned)
    op->received.clear();
  op.reset();
  early.reset();
  graph.reset();
  aborted_by.reset();
  parts.clear();
  host_announcements.clear();
  transfers.clear();
  streams.clear();
  parcel_counts.clear();
  queue = nullptr;
  is_whole_request = true;
  is_spoiled = false;
  order.recycle(*this);
}

buffer_parcels::buffer_parcels(std::vector<buffer> parcels) {
  auto is_on_device = [](const buffer& each) { return each.memory() == memory_kind::device; };
  for (const buffer& each : parcels) {
    kind_ = parcels.front().type();
    if (each.type() != kind_ || is_on_device(each) != is_on_device(parcels.front()))
      throw usage_error{fmt::format("the parcels of an exchange must be alike, but one is {} and "
                                    "another {}",
                                    detail::describe(parcels.front()), detail::describe(each))};
    if (const std::byte* first = buffer_access::data(each); !is_on_device(each))
      on_host_.emplace_back(first, first + each.size_bytes());
  }
  if (on_host_.empty())
    on_device_ = std::move(parcels);
}

call_args buffer_parcels::describe() {
  call_args args = parcel_args_for(operation::exchange, {}, on_host_.data(), on_host_.size());
  args.type = &type_with(kind_);
  if (!on_device_.empty()) {
    args.in_on_device = args.out_on_device = true;
    args.parcels = {on_device_.data(), on_device_.size(), nullptr};
  }
  return args;
}

std::vector<buffer> buffer_parcels::deliver() {
  std::vector<buffer> received = std::move(on_device_);
  for (std::vector<std::byte>& bytes : on_host_) {
    auto owner = std::make_shared<std::vector<std::byte>>(std::move(bytes));
    received.push_back(buffer_access::make(owner, owner->data(), kind_,
                                           {owner->size() / facts_of(kind_).size},
                                           memory_kind::host, nullptr));
  }
  return received;
}

} // namespace actors::detail
