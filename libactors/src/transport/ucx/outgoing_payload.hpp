#pragma once

#include "reduce/copy.hpp"

#include <ucp/api/ucp.h>

namespace actors::detail {

/// A payload that UCX reads through callbacks. Mostly it does so at once, from the caller's memory.
/// If it does not, `detach` puts a copy in that memory's place.
class outgoing_payload {
public:
  /// The datatype of one of these.
  static const ucp_generic_dt_ops_t operations;

  /// It reserves the room for a copy, so that `detach` cannot fail once UCX has the payload.
  void borrow(std::span<const std::byte> bytes) {
    copy_.clear();
    copy_.reserve(bytes.size());
    bytes_ = bytes;
  }

  void detach() {
    append_bytes(copy_, bytes_);
    bytes_ = copy_;
  }

  std::span<const std::byte> bytes() const { return bytes_; }

private:
  std::span<const std::byte> bytes_;
  std::vector<std::byte> copy_;
};

inline constexpr ucp_generic_dt_ops_t outgoing_payload::operations{
    .start_pack = [](void* /*context*/, const void* payload,
                     std::size_t /*count*/) { return const_cast<void*>(payload); },
    .start_unpack = nullptr,
    .packed_size =
        [](void* payload) { return static_cast<outgoing_payload*>(payload)->bytes().size(); },
    .pack =
        [](void* payload, std::size_t offset, void* to, std::size_t room) {
          std::span<const std::byte> rest =
              static_cast<outgoing_payload*>(payload)->bytes().subspan(offset);
          std::size_t length = std::min(room, rest.size());
          copy_bytes(static_cast<std::byte*>(to), rest.data(), length);
          return length;
        },
    .unpack = nullptr,
    .finish = [](void* /*payload*/) {}};

} // namespace actors::detail
