#include "gpu/device_call.hpp"

#include "actors/detail/buffer_parcels.hpp"
#include "collectives/call_rules.hpp"
#include "collectives/collective_queue.hpp"
#include "device/buffer_access.hpp"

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
  nccl_op& job = *whole.job;
  job.what = args.what;
  job.shape = args.shape;
  job.root = args.peer;
  job.kind = args.type->kind;
  job.element_size = args.type->size;
  job.in = args.in.data();
  job.out = args.out.data();
  job.count = args.what == operation::gather    ? args.in.size() / args.type->size
              : args.what == operation::scatter ? args.out.size() / args.type->size
                                                : made.count;
  job.in_counts.assign(args.in_counts.begin(), args.in_counts.end());
  job.out_counts.assign(args.out_counts.begin(), args.out_counts.end());
  if (is_reduction(args.what))
    job.reduction = lower_reduction(*args.type, args.op);
  if (args.what != operation::exchange)
    return;

  for (buffer& parcel : device_parcels(args)) {
    job.transfers.push_back({operation::send, static_cast<int>(job.held.size()),
                             buffer_access::data(parcel), parcel.size_bytes()});
    whole.parcel_counts.push_back(parcel.size());
    whole.streams.push_back(parcel.stream());
    job.held.push_back(std::exchange(parcel, {}));
  }
  job.out_counts.resize(whole.parcel_counts.size());
  host_announcement.args = args_for(operation::all_to_all, whole.parcel_counts, job.out_counts);
  host_announcement.count = 1;
}

void describe_transfer(device_call& whole, const call_args& args, call& host_announcement) {
  const std::vector<int>& members = *whole.job->members;
  auto peer = static_cast<int>(std::ranges::find(members, args.peer) - members.begin());
  std::span<const std::byte> data = args.what == operation::send ? args.in : args.out;
  whole.job->what = operation::send;
  whole.transfers.push_back({args.what, peer, const_cast<std::byte*>(data.data()), data.size()});
  host_announcement.args = {.what = args.what, .peer = args.peer, .tag = args.tag};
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
    for (std::span<const std::byte> data : {args.in, std::span<const std::byte>{args.out}}) {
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
std::unique_ptr<device_call> prepare_device_call(device_state& device, call_list calls,
                                                 op_stage goal) {
  const collective_queue& queue = *calls.front().queue;
  if (calls.size() > 1)
    std::ranges::stable_sort(calls, {},
                             [](const pending_call& each) { return each.made.args.tag; });
  auto whole = std::make_unique<device_call>();
  whole->goal = goal;
  whole->host_announcements.reserve(calls.size());
  nccl_op& job = *whole->job;
  job.members = {queue.info(), &queue.info()->ranks};
  job.rank = queue.rank();
  const call& first = calls.front().made;
  job.name = call_name(first.args.what, first.args.shape);
  if (!first.label.empty())
    job.name += fmt::format(" \"{}\"", first.label);
  try {
    for (pending_call& each : calls)
      if (each.made.on_device)
        add_part(*whole, each);
    std::ranges::sort(whole->streams);
    whole->streams.erase(std::unique(whole->streams.begin(), whole->streams.end()),
                         whole->streams.end());
    prepare(job, device, whole->streams);
    if (job.what == operation::exchange)
      whole->parcel_stream = device.stream(0);
  } catch (const usage_error& problem) {
    refuse(first, problem.what());
  }
  whole->unagreed = whole->parts.size();
  static constexpr std::array<std::byte, 1> group_mark{};
  if (whole->parts.size() > 1)
    for (call& host_announcement : whole->host_announcements)
      host_announcement.args.in = group_mark;
  return whole;
}

void device_call::conclude(std::span<const stream_handle> followers) {
  if (parts.front()->reached != pending_call::stage::complete)
    return;
  if (job->reached() != op_stage::finished) {
    for (stream_handle follower : followers)
      job->done.hold_back(follower);
    if (job->what == operation::exchange)
      job->done.hold_back(parcel_stream);
  }
  std::ranges::move(job->received, device_parcels(parts.front()->made.args).begin());
  job->received.clear();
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
