#include "gpu/device_op.hpp"

#include "protocol/call_record.hpp"
#include "reduce/reducer.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace actors::detail {

namespace {

/// A scan works through its data in pieces that need no more scratch memory than this.
constexpr std::size_t scan_scratch_bytes = std::size_t{16} << 20U;

std::optional<nccl_reduction> equivalent_in_nccl(element_kind kind, reduce_op op) {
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

std::optional<nccl_reduction> lower_reduction(const element_type& type, const erased_op& op) {
  if (op.user != nullptr || type.is_located)
    return std::nullopt;
  return equivalent_in_nccl(type.kind, op.builtin);
}

std::string what_nccl_lacks(const element_type& type, const erased_op& op) {
  if (op.user != nullptr)
    return fmt::format("the user's operator \"{}\" works on host memory only",
                       op.user->name(op.state));
  return fmt::format("NCCL cannot reduce {} with {}", type_name(type), op_name(op.builtin));
}

bool device_op::is_lacking_in_nccl() const {
  return is_reduction(what) && !reduction;
}

void device_op::prepare(device_state& device) {
  const std::shared_ptr<gpu>& taken = device.take_gpu();
  if (is_scan(what) && reduction && count > 0) {
    reducer{op, *type, 1}.identity(reduction->identity.data(), 1);
    std::size_t per_element = members->size() * type->size;
    std::size_t piece = std::clamp<std::size_t>(scan_scratch_bytes / per_element, 1, count);
    scratch = device.allocate(element_kind::u8, {piece * per_element}, memory_kind::device);
    if (std::ranges::count(followed, scratch.stream()) == 0)
      followed.push_back(scratch.stream());
  }
  for (stream_handle each : followed) {
    if (taken->is_capturing(each) != is_captured)
      throw usage_error{is_captured ? "its stream is not part of the capture; make it follow the "
                                      "context's stream, with device.order"
                                    : "the stream is being captured into a graph, whose launches "
                                      "could not be checked; use actors::capture"};
  }
}

void device_op::mark_streams(device_state& device) {
  for (stream_handle each : followed)
    ready.emplace_back(device.take_gpu(), each);
}

std::shared_ptr<device_op> device_op::copy() const {
  auto made = std::make_shared<device_op>();
  static_cast<op_arguments&>(*made) = *this;
  made->members = members;
  made->in_counts = in_counts;
  made->out_counts = out_counts;
  made->transfers = transfers;
  made->scratch = scratch;
  if (op.user != nullptr) {
    made->user_op = op.user->copy(op.state);
    made->op.state = made->user_op.get();
  }
  return made;
}

void device_op::let_go() {
  held.clear();
  graph.reset();
  if (scratch.size() > 0)
    scratch = {};
}

void device_op::clear() {
  let_go();
  static_cast<op_arguments&>(*this) = {};
  in_counts.clear();
  out_counts.clear();
  transfers.clear();
  followed.clear();
  ready.clear();
  is_staged.store(false, std::memory_order_relaxed);
  stage.store(op_stage::waiting, std::memory_order_relaxed);
  done = {};
  received.clear();
  verdict = nullptr;
}

// Taking the copy is what orders its reuse after all that the other owners did with it.
std::shared_ptr<device_op> op_recycler::take() {
  std::shared_ptr<device_op>& oldest = ring_.at(next_++ % ring_.size());
  if (oldest.use_count() != 1)
    return oldest = std::make_shared<device_op>();
  std::shared_ptr<device_op> reused = oldest;
  reused->clear();
  return reused;
}

} // namespace actors::detail
