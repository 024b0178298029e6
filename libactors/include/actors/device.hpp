#pragma once

#include "actors/budget.hpp"
#include "actors/buffer.hpp"
#include "actors/device_choice.hpp"

#include <memory>
#include <optional>
#include <ranges>
#include <string>
#include <vector>

namespace actors {

namespace detail {
class device_state;
} // namespace detail

/// A GPU that was asked for is not there, or CUDA reported a failure.
class ACTORS_EXPORT device_error : public error {
public:
  using error::error;
};

/// What one rank computes on: the CPU or a GPU, with its streams, memory pools and budgets.
///
/// Any function that uses the GPU throws `device_error` if CUDA reports a failure.
class ACTORS_EXPORT device_context {
public:
  /// @private
  explicit device_context(std::shared_ptr<detail::device_state> state);
  device_context(const device_context&) = delete;
  device_context& operator=(const device_context&) = delete;

  /// Whether it is the CPU or a GPU.
  device_kind kind() const;

  /// The GPU's CUDA index, or -1.
  int index() const;

  /// The GPU's product name, or `CPU`.
  std::string name() const;

  /// Where this device computes: `device` for a GPU, and `host` for the CPU.
  memory_kind memory() const;

  /// The real type that the job's options ask for.
  element_kind precision() const;

  /// The CPU threads that this rank should compute with.
  int threads() const;

  /// One of the rank's streams, made on first use. Null on the CPU.
  /// @param number Which one. Number 0 orders the rank's buffers.
  stream_handle stream(std::size_t number = 0);

  /// Makes one stream follow another. It does not block.
  /// @param waiter Later work on this stream waits.
  /// @param source The work that is now on this stream is waited for.
  void order(stream_handle waiter, stream_handle source);

  /// Returns when the work on a stream is done.
  /// @param stream The stream to wait for.
  /// @throws group_error if a verdict cut the work short.
  void synchronize(stream_handle stream);

  /// Returns when the work on all of the context's own streams is done.
  /// @throws group_error if a verdict cut the work short.
  void synchronize();

  /// A buffer whose elements are not set.
  /// @param type Any but `opaque`.
  /// @shape_param @where_param
  /// @throws usage_error if `type` is `opaque`.
  /// @shape_error @allocation_errors
  buffer allocate(element_kind type, buffer_shape shape, std::optional<memory_kind> where = {});

  /// A buffer of elements of type `T`, which are not set.
  /// @shape_param @where_param
  /// @shape_error @allocation_errors
  template <storable T>
  buffer allocate(buffer_shape shape, std::optional<memory_kind> where = {}) {
    return allocate(detail::kind_of<T>, std::move(shape), where);
  }

  /// A buffer whose elements are all alike.
  /// @shape_param
  /// @param value What each element is set to.
  /// @where_param
  /// @shape_error @allocation_errors
  template <storable T>
  buffer full(buffer_shape shape, T value, std::optional<memory_kind> where = {}) {
    buffer made = allocate<T>(std::move(shape), where);
    fill(made, &value);
    return made;
  }

  /// A buffer of one element and no axes.
  /// @param value The element.
  /// @where_param
  /// @allocation_errors
  template <storable T>
  buffer scalar(T value, std::optional<memory_kind> where = {}) {
    return full({}, value, where);
  }

  /// A copy of `values`, as one axis.
  /// @param values A contiguous range in host memory.
  /// @where_param
  /// @allocation_errors
  template <std::ranges::contiguous_range Values>
    requires storable<std::ranges::range_value_t<Values>>
  buffer from_host(const Values& values, std::optional<memory_kind> where = {}) {
    auto* first = const_cast<std::ranges::range_value_t<Values>*>(std::ranges::data(values));
    return clone(buffer::view(std::span{first, std::ranges::size(values)}), where);
  }

  /// A copy of a buffer's elements, in a vector.
  /// @param data The buffer, in any memory.
  /// @throws usage_error if its elements are not of type `T`.
  template <storable T>
    requires(!std::is_same_v<T, bool>)
  std::vector<T> to_host(const buffer& data) {
    std::vector<T> values(data.size());
    copy(data, buffer::view(std::span{values}));
    return values;
  }

  /// A copy of a buffer, with the same shape.
  /// @param data The buffer, in any memory.
  /// @where_param
  /// @allocation_errors
  buffer clone(const buffer& data, std::optional<memory_kind> where = {});

  /// Copies between buffers of one type and size, after the work on their streams. A copy between
  /// device buffers is only queued, on the stream of `to`; any other is complete on return.
  /// @param from What is read.
  /// @param to What is written.
  /// @throws usage_error if they differ in type or size, overlap in part on a GPU, or are not in
  ///   the memory that they claim.
  void copy(const buffer& from, const buffer& to);

  /// Copies a block between two buffers in host memory, or two on the GPU, where it is only queued.
  /// @param from What is read.
  /// @param from_origin The index there of the block's first element.
  /// @param to What is written. It may be `from` if the two blocks are apart.
  /// @param to_origin The index there of the block's first element.
  /// @param extent The block's length along each axis.
  /// @throws usage_error if the buffers differ in type or side, a block does not fit its buffer, or
  ///   they overlap otherwise than allowed.
  void copy_block(const buffer& from, const buffer_shape& from_origin, const buffer& to,
                  const buffer_shape& to_origin, const buffer_shape& extent);

  /// The account that buffers in `where` are charged to. Pinned memory counts as host memory.
  /// @where_param
  memory_usage usage(std::optional<memory_kind> where = {});

  /// Splits `work` into the fewest chunks that fit what is left of the budget, as evenly as it can,
  /// and records that in the report.
  /// @param work The items and what they take.
  /// @where_param
  /// @throws memory_error if not even one item fits.
  chunk_plan plan(const workload& work, std::optional<memory_kind> where = {});

  /// The device and why it was chosen, the budgets, their use and the plans, as text.
  std::string report() const;

  /// What `report` says, as JSON.
  std::string report_json() const;

private:
  void fill(const buffer& data, const void* value);

  std::shared_ptr<detail::device_state> state_;
};

} // namespace actors
