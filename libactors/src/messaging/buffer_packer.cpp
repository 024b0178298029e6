// A packed buffer is its elements, unless it is parked; its shape; and a `buffer_facts`.
//
// NCCL is not used. All of a rank's NCCL work runs in one order, so a payload would hold up the
// sender's later device calls until the receiver came to its inbox, and the other way round.

#include "actors/device.hpp"
#include "device/buffer_access.hpp"
#include "device/device_state.hpp"
#include "messaging/parked_buffer.hpp"
#include "reduce/copy.hpp"

namespace actors::detail {

namespace {

struct buffer_facts {
  std::uint64_t axes;
  std::uint32_t type;
  std::uint32_t is_on_device;
};

/// Cuts `count` bytes off the end of `bytes`.
std::span<const std::byte> take_last(std::span<const std::byte>& bytes, std::size_t count,
                                     std::size_t size_of_each = 1) {
  if (count > bytes.size() / size_of_each)
    throw error{"the bytes of a buffer in a message are damaged"};
  std::span<const std::byte> last = bytes.last(count * size_of_each);
  bytes = bytes.first(bytes.size() - last.size());
  return last;
}

buffer view_like(const buffer& model, const std::byte* elements) {
  return buffer_access::make(nullptr, const_cast<std::byte*>(elements), model.type(), model.shape(),
                             memory_kind::host, nullptr);
}

} // namespace

void buffer_packer::pack(const buffer& data, message_body& out) const {
  device_context context{*device};
  bool is_on_device = data.memory() == memory_kind::device;
  if (is_on_device && is_peer_in_process && data.size() != 0) {
    buffer copy = context.clone(data, memory_kind::device);
    stream_mark written{(*device)->take_gpu(), copy.stream()};
    out.parked = std::make_shared<parked_buffer>(
        parked_buffer{std::move(copy), context.index(), std::move(written)});
  } else {
    std::size_t before = out.bytes.size();
    out.bytes.reserve(before + data.size_bytes() + std::span{data.shape()}.size_bytes() +
                      sizeof(buffer_facts));
    out.bytes.resize(before + data.size_bytes());
    context.copy(data, view_like(data, out.bytes.data() + before));
  }
  buffer_facts facts{data.shape().size(), static_cast<std::uint32_t>(data.type()),
                     is_on_device ? 1U : 0U};
  append_bytes(out.bytes, std::as_bytes(std::span{data.shape()}));
  append_bytes(out.bytes, std::as_bytes(std::span{&facts, 1}));
}

buffer buffer_packer::unpack(std::span<const std::byte>& bytes, const parked_buffer* parked) const {
  buffer_facts facts{};
  std::memcpy(&facts, take_last(bytes, sizeof facts).data(), sizeof facts);
  std::span<const std::byte> lengths = take_last(bytes, facts.axes, sizeof(std::size_t));
  buffer_shape shape(facts.axes);
  std::ranges::copy(lengths, std::as_writable_bytes(std::span{shape}).begin());
  auto type = static_cast<element_kind>(facts.type);
  std::span<const std::byte> elements =
      take_last(bytes, parked == nullptr ? bytes_in(type, shape) : 0);

  device_context context{*device};
  buffer made = context.allocate(type, std::move(shape),
                                 facts.is_on_device != 0 ? context.memory() : memory_kind::host);
  if (parked == nullptr) {
    context.copy(view_like(made, elements.data()), made);
    return made;
  }
  // The sender may use the parked memory again as soon as this returns.
  (*device)->wait_for(parked->written);
  (*device)->take_gpu()->copy_from_peer(buffer_access::data(made),
                                        buffer_access::data(parked->copy), parked->gpu_index,
                                        made.size_bytes(), made.stream());
  context.synchronize(made.stream());
  return made;
}

} // namespace actors::detail
