#pragma once

#include "gpu/device_op.hpp"
#include "gpu/link_mail.hpp"

namespace actors::detail {

/// A send or receive that goes through the host.
struct staged_transfer {
  operation what = operation::send;
  link_mail::address peer;
  std::byte* data = nullptr;
  std::size_t bytes = 0;
};

/// Carries out the calls that NCCL cannot: in chunks, through pinned memory and the host's
/// transports. It is for the holder of the turn. Each call waits for the work on `stream`, and
/// returns when its own is done.
class staging {
public:
  /// The references must outlive it.
  staging(const queue_setup& setup, op_queue& ops, link_mail& mail)
      : setup_(setup), ops_(ops), mail_(mail) {}

  /// Those with one peer and direction go in their order, and all others side by side.
  void transfer(std::span<const staged_transfer> transfers, stream_handle stream);
  void reduce(const device_op& op, std::uint64_t link, stream_handle stream);

private:
  using bytes = std::vector<std::byte>;

  void begin(stream_handle stream);
  void note_progress();
  bytes fetch(const std::byte* from, std::size_t size);
  void put(std::byte* to, const bytes& data);
  void fold_piece(const device_op& op, std::uint64_t link, std::size_t count, std::size_t offset);

  const queue_setup& setup_;
  op_queue& ops_;
  link_mail& mail_;
  stream_handle stream_ = nullptr;
};

} // namespace actors::detail
