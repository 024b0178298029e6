#pragma once

#include "actors/buffer.hpp"
#include "actors/detail/call_args.hpp"
#include "device/device_state.hpp"

#include <array>
#include <atomic>
#include <exception>
#include <optional>
#include <string>
#include <vector>

namespace actors::detail {

class captured_graph;

/// A reduction in the types and operators that NCCL has.
struct nccl_reduction {
  element_kind kind = element_kind::u8;
  reduce_op op = reduce_op::sum;
  /// How many of `kind` make one of the caller's elements.
  std::size_t parts = 1;
  /// The caller's element that changes nothing.
  std::array<std::byte, 16> identity = {};
};

/// Nothing if NCCL cannot do it; `what_nccl_lacks` then names the type and the operator.
std::optional<nccl_reduction> lower_reduction(const element_type& type, const erased_op& op);
std::string what_nccl_lacks(const element_type& type, const erased_op& op);

/// One send or receive of an op.
struct device_transfer {
  operation what = operation::send;
  /// A rank of the op's communicator.
  int peer = 0;
  std::byte* data = nullptr;
  std::size_t bytes = 0;
  /// NCCL has no tags, so both ends must list a pair's transfers in one order: by this number.
  std::uint64_t order = 0;
};

enum class op_stage : std::uint8_t {
  /// The GPU has not been given all of it.
  waiting,
  /// It is on the GPU's queue, or in the graph that is being captured, and `done` is set.
  launched,
  finished,
  /// It will not finish, the GPU has let go of its buffers, and `verdict` is set.
  abandoned,
};

/// The part of an op that owns no memory.
struct op_arguments {
  /// `send` stands for any group of sends and receives.
  operation what = operation::barrier;
  extent shape = extent::fixed;
  int rank = 0;
  int root = 0;
  const element_type* type = nullptr;
  erased_op op = {};
  /// Unset in a reduction that NCCL lacks.
  std::optional<nccl_reduction> reduction = {};
  const std::byte* in = nullptr;
  std::byte* out = nullptr;
  /// With `extent::fixed`, the elements that one rank gives to another. In any gather or scatter,
  /// those of this rank's part.
  std::size_t count = 0;
  /// Where it is to run, if not on the queue's own stream.
  std::optional<stream_handle> stream = {};
  /// Whether it goes into a graph, and does not run now.
  bool is_captured = false;
  /// If CUDA's graph cannot hold it, the step of ours that does.
  std::optional<std::size_t> graph_step = {};
};

/// One collective, one group of sends and receives, or one step in the life of a graph. Its poster
/// fills it in, and reads it again only as far as `stage` allows.
struct device_op : op_arguments {
  /// The world ranks of the communicator, in its order.
  std::shared_ptr<const std::vector<int>> members;
  /// With `extent::per_rank`. For an exchange, `out_counts` says what to allocate in `received`.
  std::vector<std::size_t> in_counts;
  std::vector<std::size_t> out_counts;
  std::vector<device_transfer> transfers;
  /// For profilers and messages.
  std::string name;

  /// The streams whose work it must follow, and a mark on each.
  std::vector<stream_handle> followed;
  std::vector<stream_mark> ready;
  /// What must last until it ends.
  std::vector<buffer> held;
  buffer scratch;
  std::shared_ptr<captured_graph> graph;
  std::shared_ptr<const void> user_op;

  /// Whether it has begun to go through the host.
  std::atomic<bool> is_staged = false;
  /// Stored with release, which publishes the members below.
  std::atomic<op_stage> stage = op_stage::waiting;
  stream_mark done;
  std::vector<buffer> received;
  std::exception_ptr verdict;

  op_stage reached() const { return stage.load(std::memory_order_acquire); }
  int size() const { return static_cast<int>(members->size()); }
  bool is_lacking_in_nccl() const;

  /// Gives it the scratch memory that it needs, and checks that `followed` are being captured just
  /// if it is. It runs on the poster's thread before anything is announced. Throws `usage_error`.
  void prepare(device_state& device);

  /// Makes it follow the work that is now on `followed`.
  void mark_streams(device_state& device);

  /// The same work, to be done at once and in the launcher's order. It needs nothing of the call.
  std::shared_ptr<device_op> copy() const;

  /// Drops what had to last until its end.
  void let_go();

  /// Makes it as new, but keeps the room in its lists.
  void clear();
};

/// Hands out the same ops again and again, so that a call allocates nothing.
class op_recycler {
public:
  std::shared_ptr<device_op> take();

private:
  /// More than can be on the GPU at once.
  std::array<std::shared_ptr<device_op>, 160> ring_;
  std::size_t next_ = 0;
};

} // namespace actors::detail
