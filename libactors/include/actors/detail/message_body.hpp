#pragma once

#include "actors/detail/export.hpp"
#include "actors/message.hpp"

namespace actors::detail {

class device_state;
struct parked_buffer;

/// A batch of messages, or a reply.
struct message_body {
  std::vector<std::byte> bytes = {};
  /// A device buffer that goes to another GPU of this process. Such a batch has one message.
  std::shared_ptr<parked_buffer> parked = nullptr;
};

/// Puts buffers into what one rank sends to one peer, and takes them out of what it gets.
struct ACTORS_EXPORT buffer_packer {
  /// Appends a copy of `data` to an encoded value.
  void pack(const buffer& data, message_body& out) const;

  /// Undoes that, and cuts `bytes` back to the value.
  buffer unpack(std::span<const std::byte>& bytes, const parked_buffer* parked) const;

  const std::shared_ptr<device_state>* device;
  bool is_peer_in_process;
};

/// A message that has come.
struct message_view {
  std::span<const std::byte> bytes;
  const parked_buffer* parked;
};

/// Whether a message travels as its `sizeof` bytes.
template <class Message>
concept plain_message = !has_buffer<Message> && bytewise<Message>;

template <class Message>
constexpr element_type describe_message() {
  if constexpr (!has_buffer<Message>)
    return structured_type_of<Message>;
  else if constexpr (std::is_same_v<Message, buffer>)
    return {element_kind::opaque, false, 1, hash_name("buffer"), "buffer"};
  else
    return {element_kind::opaque, false, 1,
            mix(hash_name("buffer"), structured_type_of<decltype(Message::value)>.id),
            name_of<Message>()};
}

template <class Message>
inline constexpr element_type message_type_of = describe_message<Message>();

template <class Message>
void write_message(const Message& message, const buffer_packer& packer, message_body& out) {
  if constexpr (!has_buffer<Message>) {
    detail::encode(out.bytes, message);
  } else if constexpr (std::is_same_v<Message, buffer>) {
    packer.pack(message, out);
  } else {
    detail::encode(out.bytes, message.value);
    packer.pack(message.data, out);
  }
}

template <class Message>
Message read_message(message_view in, const buffer_packer& packer) {
  if constexpr (!has_buffer<Message>) {
    return detail::decode<Message>(in.bytes);
  } else if constexpr (std::is_same_v<Message, buffer>) {
    return packer.unpack(in.bytes, in.parked);
  } else {
    buffer data = packer.unpack(in.bytes, in.parked);
    return {decode<decltype(Message::value)>(in.bytes), std::move(data)};
  }
}

} // namespace actors::detail
