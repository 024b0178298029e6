#include "actors/device.hpp"

#include "device/block_copy.hpp"
#include "device/buffer_access.hpp"
#include "device/device_state.hpp"
#include "reduce/copy.hpp"

#include <fmt/core.h>

#include <cstring>
#include <functional>

namespace actors {

using detail::buffer_access;

namespace {

void require_placed_as_claimed(detail::device_state& state, const buffer& data) {
  if (data.memory() == memory_kind::device)
    state.require_on_device(buffer_access::data(data));
  else
    state.require_on_host(buffer_access::data(data));
}

bool overlap(const std::byte* a, const std::byte* b, std::size_t bytes) {
  return std::less{}(a, b + bytes) && std::less{}(b, a + bytes);
}

} // namespace

device_context::device_context(std::shared_ptr<detail::device_state> state)
    : state_(std::move(state)) {}

device_kind device_context::kind() const {
  return state_->chosen() == nullptr ? device_kind::cpu : device_kind::cuda;
}

int device_context::index() const {
  return kind() == device_kind::cpu ? -1 : state_->chosen()->index;
}

std::string device_context::name() const {
  return kind() == device_kind::cpu ? "CPU" : state_->chosen()->name;
}

memory_kind device_context::memory() const {
  return kind() == device_kind::cpu ? memory_kind::host : memory_kind::device;
}

element_kind device_context::precision() const {
  return state_->host().settings().precision;
}

int device_context::threads() const {
  return state_->host().settings().threads;
}

stream_handle device_context::stream(std::size_t number) {
  return kind() == device_kind::cpu ? nullptr : state_->stream(number);
}

void device_context::order(stream_handle waiter, stream_handle source) {
  if (kind() == device_kind::cuda && waiter != source)
    detail::stream_mark{state_->take_gpu(), source}.hold_back(waiter);
}

void device_context::synchronize(stream_handle stream) {
  if (kind() == device_kind::cuda)
    state_->synchronize(stream);
}

void device_context::synchronize() {
  for (stream_handle stream : state_->streams())
    synchronize(stream);
}

buffer device_context::allocate(element_kind type, buffer_shape shape,
                                std::optional<memory_kind> where) {
  return state_->allocate(type, std::move(shape), where ? *where : memory());
}

void device_context::fill(const buffer& data, const void* value) {
  std::span element{static_cast<const std::byte*>(value), detail::facts_of(data.type()).size};
  std::byte* to = buffer_access::data(data);
  std::size_t bytes = data.size_bytes();
  if (data.memory() == memory_kind::device) {
    state_->take_gpu()->fill(to, element, data.size(), data.stream());
  } else if (bytes > 0) {
    std::memcpy(to, value, element.size());
    for (std::size_t done = element.size(); done < bytes; done *= 2)
      std::memcpy(to + done, to, std::min(done, bytes - done));
  }
}

buffer device_context::clone(const buffer& data, std::optional<memory_kind> where) {
  buffer made = allocate(data.type(), data.shape(), where);
  copy(data, made);
  return made;
}

void device_context::copy(const buffer& from, const buffer& to) {
  if (from.type() != to.type() || from.size() != to.size())
    throw usage_error{
        fmt::format("cannot copy {} to {}", detail::describe(from), detail::describe(to))};
  const std::byte* source = buffer_access::data(from);
  std::byte* target = buffer_access::data(to);
  std::size_t bytes = from.size_bytes();
  if (bytes == 0 || source == target)
    return;
  require_placed_as_claimed(*state_, from);
  require_placed_as_claimed(*state_, to);

  bool from_device = from.memory() == memory_kind::device;
  bool to_device = to.memory() == memory_kind::device;
  if (from_device && to_device) {
    if (overlap(source, target, bytes))
      throw usage_error{"cannot copy between device buffers that overlap"};
    order(to.stream(), from.stream());
    state_->take_gpu()->copy(target, source, bytes, to.stream());
    order(from.stream(), to.stream());
  } else if (!from_device && !to_device) {
    if (overlap(source, target, bytes))
      std::memmove(target, source, bytes);
    else
      detail::copy_bytes(target, source, bytes);
  } else if (from.memory() == memory_kind::host) {
    state_->upload(target, source, bytes, to.stream());
  } else if (to.memory() == memory_kind::host) {
    state_->download(target, source, bytes, from.stream());
  } else {
    stream_handle stream = to_device ? to.stream() : from.stream();
    state_->take_gpu()->copy(target, source, bytes, stream);
    synchronize(stream);
  }
}

void device_context::copy_block(const buffer& from, const buffer_shape& from_origin,
                                const buffer& to, const buffer_shape& to_origin,
                                const buffer_shape& extent) {
  detail::block_copy block{from, from_origin, to, to_origin, extent};
  if (block.is_empty())
    return;
  require_placed_as_claimed(*state_, from);
  require_placed_as_claimed(*state_, to);
  if (to.memory() != memory_kind::device) {
    block.run_on_host();
    return;
  }
  order(to.stream(), from.stream());
  block.queue_on(*state_->take_gpu(), to.stream());
  order(from.stream(), to.stream());
}

memory_usage device_context::usage(std::optional<memory_kind> where) {
  return state_->account(where ? *where : memory()).usage();
}

chunk_plan device_context::plan(const workload& work, std::optional<memory_kind> where) {
  return state_->plan(work, where ? *where : memory());
}

} // namespace actors
