#pragma once

#include "actors/buffer.hpp"
#include "actors/detail/call_args.hpp"
#include "device/device_state.hpp"

#include <array>
#include <atomic>
#include <exception>
#include <string>
#include <vector>

namespace actors::detail {

/// A reduction in the types and operators that NCCL has.
struct device_reduction {
  element_kind kind = element_kind::u8;
  reduce_op op = reduce_op::sum;
  /// How many of `kind` make one of the caller's elements.
  std::size_t parts = 1;
  /// The caller's element that changes nothing.
  std::array<std::byte, 16> identity = {};
};

/// Throws `usage_error`, naming the type and the operator, if NCCL cannot do it.
device_reduction lower_reduction(const element_type& type, const erased_op& op);

/// One send or receive of a job.
struct device_transfer {
  operation what = operation::send;
  /// A rank of the job's communicator.
  int peer = 0;
  std::byte* data = nullptr;
  std::size_t bytes = 0;
  /// NCCL has no tags, so both ends must list a pair's transfers in one order: by this number.
  std::uint64_t order = 0;
};

enum class op_stage : std::uint8_t {
  /// NCCL has not been given it.
  waiting,
  /// It is on the GPU's queue, and `done` is set.
  launched,
  finished,
  /// It will not finish, the GPU has let go of its buffers, and `verdict` is set.
  abandoned,
};

/// One collective, or one group of sends and receives, on device memory. Its poster fills it in,
/// and reads it again only as far as `stage` allows.
struct nccl_op {
  /// `send` stands for any group of sends and receives.
  operation what = operation::barrier;
  extent shape = extent::fixed;
  /// The world ranks of the communicator, in its order.
  std::shared_ptr<const std::vector<int>> members;
  int rank = 0;
  int root = 0;
  element_kind kind = element_kind::u8;
  std::size_t element_size = 1;
  device_reduction reduction;
  const std::byte* in = nullptr;
  std::byte* out = nullptr;
  /// With `extent::fixed`, the elements that one rank gives to another. In any gather or scatter,
  /// those of this rank's part.
  std::size_t count = 0;
  /// With `extent::per_rank`. For an exchange, `out_counts` says what to allocate in `received`.
  std::vector<std::size_t> in_counts;
  std::vector<std::size_t> out_counts;
  std::vector<device_transfer> transfers;
  /// For profilers and messages.
  std::string name;

  /// The work that it must follow.
  std::vector<stream_mark> ready;
  /// Memory that must last until it ends.
  std::vector<buffer> held;
  buffer scratch;

  /// Stored with release, which publishes the members below.
  std::atomic<op_stage> stage = op_stage::waiting;
  stream_mark done;
  std::vector<buffer> received;
  std::exception_ptr verdict;

  op_stage reached() const { return stage.load(std::memory_order_acquire); }
};

/// Makes `job` follow the work that is now on `streams`, and gives it the scratch memory that it
/// needs. It runs on the poster's thread before anything is announced, and may throw `usage_error`.
void prepare(nccl_op& job, device_state& device, std::span<const stream_handle> streams);

} // namespace actors::detail
