#pragma once

#include "actors/detail/call_args.hpp"
#include "actors/device.hpp"

#include <array>
#include <functional>

struct ncclComm; // NOLINT(readability-identifier-naming)

// All that the library needs of NCCL, free of its header. nccl_library.cpp implements it, or
// no_nccl.cpp in a build without that.

namespace actors::detail {

using nccl_comm = ::ncclComm*;
using nccl_id = std::array<char, 128>;

/// An error that NCCL returned. Each is taken as fatal to its communicator.
class nccl_error : public device_error {
public:
  nccl_error(const std::string& message, bool is_remote)
      : device_error(message), is_remote_(is_remote) {}

  /// Whether NCCL puts it down to another rank, or to the network.
  bool is_remote() const { return is_remote_; }

private:
  bool is_remote_;
};

/// One of NCCL's five collectives, a send or a receive.
struct nccl_call {
  operation what = operation::send;
  const std::byte* in = nullptr;
  std::byte* out = nullptr;
  std::size_t count = 0;
  /// The root, or the other end.
  int peer = 0;
  element_kind kind = element_kind::u8;
  reduce_op op = reduce_op::sum;
};

/// Its communicators are blocking ones, on the calling thread's GPU. A call on one may wait for the
/// other ranks, until another thread aborts it. Failures are thrown as `nccl_error`.
class nccl_library {
public:
  virtual ~nccl_library() = default;

  virtual int version() const = 0;
  virtual nccl_id make_id() const = 0;

  /// Makes a communicator, and gives `on_handle` the means to abort it before anything blocks.
  virtual void start(const nccl_id& id, int size, int rank,
                     const std::function<void(nccl_comm)>& on_handle) const = 0;

  /// Queues `calls` as one group.
  virtual void launch(nccl_comm comm, std::span<const nccl_call> calls,
                      stream_handle stream) const = 0;

  /// Throws the communicator's error, if it has one. It is busy with the last call only where
  /// NCCL_COMM_BLOCKING=0 has overruled us.
  virtual bool is_busy(nccl_comm comm) const = 0;

  virtual void finalize(nccl_comm comm) const = 0;
  virtual void destroy(nccl_comm comm) const = 0;

  /// Aborts what `next` gives, until that is null. Calls and kernels on each give up at once, but
  /// none is freed before then: so `next` can wait for another thread to leave NCCL.
  virtual void abort(const std::function<nccl_comm()>& next) const = 0;
};

/// Throws `device_error` if NCCL is missing or too old.
std::unique_ptr<const nccl_library> load_nccl();

} // namespace actors::detail
