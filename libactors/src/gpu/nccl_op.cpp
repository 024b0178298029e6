#include "gpu/nccl_op.hpp"

#include "protocol/call.hpp"
#include "reduce/reducer.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace actors::detail {

namespace {

/// A scan works through its data in pieces that need no more scratch memory than this.
constexpr std::size_t scan_scratch_bytes = std::size_t{16} << 20U;

std::optional<device_reduction> equivalent_in_nccl(element_kind kind, reduce_op op) {
  if (kind == element_kind::boolean) {
    if (op == reduce_op::min || op == reduce_op::logical_and || op == reduce_op::bit_and)
      return {{element_kind::u8, reduce_op::min}};
    if (op == reduce_op::max || op == reduce_op::logical_or || op == reduce_op::bit_or)
      return {{element_kind::u8, reduce_op::max}};
    return std::nullopt;
  }
  if (is_complex(kind) && (op == reduce_op::sum || op == reduce_op::avg))
    return {{kind == element_kind::complex_f32 ? element_kind::f32 : element_kind::f64, op, 2}};
  bool has_type = is_real(kind) || (is_integer(kind) && facts_of(kind).size != 2);
  bool has_op = op == reduce_op::sum || op == reduce_op::prod || op == reduce_op::min ||
                op == reduce_op::max || op == reduce_op::avg;
  if (has_type && has_op)
    return {{kind, op}};
  return std::nullopt;
}

} // namespace

device_reduction lower_reduction(const element_type& type, const erased_op& op) {
  if (op.user != nullptr)
    throw usage_error{fmt::format("the user's operator \"{}\" works on host memory only",
                                  op.user->name(op.state))};
  if (auto lowered = equivalent_in_nccl(type.kind, op.builtin); lowered && !type.is_located) {
    reducer{op, type, 1}.identity(lowered->identity.data(), 1);
    return *lowered;
  }
  throw usage_error{fmt::format("NCCL cannot reduce {} with {}; do it in host memory",
                                facts_of(type.kind).name, op_name(op.builtin))};
}

void prepare(nccl_op& job, device_state& device, std::span<const stream_handle> streams) {
  const std::shared_ptr<gpu>& taken = device.take_gpu();
  std::vector<stream_handle> followed{streams.begin(), streams.end()};
  if (is_scan(job.what) && job.count > 0) {
    std::size_t per_element = job.members->size() * job.element_size;
    std::size_t piece = std::clamp<std::size_t>(scan_scratch_bytes / per_element, 1, job.count);
    job.scratch = device.allocate(element_kind::u8, {piece * per_element}, memory_kind::device);
    if (std::ranges::count(followed, job.scratch.stream()) == 0)
      followed.push_back(job.scratch.stream());
  }
  for (stream_handle stream : followed) {
    if (taken->is_capturing(stream))
      throw usage_error{"the stream is being captured into a graph, whose replays could not be "
                        "checked; make the call outside the capture"};
    job.ready.emplace_back(taken, stream);
  }
}

} // namespace actors::detail
