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
/// Where a function takes a `memory_kind`, leaving it out means `memory()`. Those that allocate
/// throw `memory_error` rather than go over the budget.
class ACTORS_EXPORT device_context {
public:
  explicit device_context(std::shared_ptr<detail::device_state> state);
  device_context(const device_context&) = delete;
  device_context& operator=(const device_context&) = delete;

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

  /// One of the rank's streams, made on first use. Number 0 orders its buffers. Null on the CPU.
  stream_handle stream(std::size_t number = 0);

  /// Makes later work on `waiter` start after the work that is now on `source`. It does not block.
  void order(stream_handle waiter, stream_handle source);

  /// Returns when the work on `stream` is done. Throws `group_error` if a verdict cut it short.
  void synchronize(stream_handle stream);

  /// The same for all of the context's own streams.
  void synchronize();

  /// A buffer whose elements are not set.
  buffer allocate(element_kind type, buffer_shape shape, std::optional<memory_kind> where = {});

  template <storable T>
  buffer allocate(buffer_shape shape, std::optional<memory_kind> where = {}) {
    return allocate(detail::kind_of<T>, std::move(shape), where);
  }

  /// A buffer with `value` in every element.
  template <storable T>
  buffer full(buffer_shape shape, T value, std::optional<memory_kind> where = {}) {
    buffer made = allocate<T>(std::move(shape), where);
    fill(made, &value);
    return made;
  }

  /// A buffer of one element and no axes.
  template <storable T>
  buffer scalar(T value, std::optional<memory_kind> where = {}) {
    return full({}, value, where);
  }

  /// A copy of `values`, as one axis.
  template <std::ranges::contiguous_range Values>
    requires storable<std::ranges::range_value_t<Values>>
  buffer from_host(const Values& values, std::optional<memory_kind> where = {}) {
    auto* first = const_cast<std::ranges::range_value_t<Values>*>(std::ranges::data(values));
    return clone(buffer::view(std::span{first, std::ranges::size(values)}), where);
  }

  /// A copy of the elements of `data`, which must be `T`s.
  template <storable T>
    requires(!std::is_same_v<T, bool>)
  std::vector<T> to_host(const buffer& data) {
    std::vector<T> values(data.size());
    copy(data, buffer::view(std::span{values}));
    return values;
  }

  /// A copy of `data` with the same shape.
  buffer clone(const buffer& data, std::optional<memory_kind> where = {});

  /// Copies between buffers of one type and size, after the work on their streams. A copy between
  /// device buffers is only queued, on the stream of `to`; any other is complete on return.
  void copy(const buffer& from, const buffer& to);

  /// Copies a block of `extent` elements along each axis, from `from_origin` in `from` to
  /// `to_origin` in `to`. Both are in host memory, or both on the GPU, where it is only queued.
  /// They may be one buffer if the two blocks are apart.
  void copy_block(const buffer& from, const buffer_shape& from_origin, const buffer& to,
                  const buffer_shape& to_origin, const buffer_shape& extent);

  /// The account that buffers in `where` are charged to. Pinned memory counts as host memory.
  memory_usage usage(std::optional<memory_kind> where = {});

  /// Splits `work` into the fewest chunks that fit what is left of the budget, as evenly as it can,
  /// and records that in the report. Throws `memory_error` if not even one item fits.
  chunk_plan plan(const workload& work, std::optional<memory_kind> where = {});

  /// The device and why it was chosen, the budgets, their use and the plans, as text or as JSON.
  std::string report() const;
  std::string report_json() const;

private:
  void fill(const buffer& data, const void* value);

  std::shared_ptr<detail::device_state> state_;
};

} // namespace actors
