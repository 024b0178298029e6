#pragma once

#include "actors/data.hpp"
#include "actors/operators.hpp"

#include <memory>
#include <span>
#include <utility>

namespace actors::detail {

enum class operation : std::uint8_t {
  barrier,
  broadcast,
  reduce,
  all_reduce,
  all_gather,
  reduce_scatter,
  gather,
  scatter,
  all_to_all,
  scan,
  exclusive_scan,
  exchange,
  split,
  duplicate,
  check_same,
  shrink,
  /// The two ends of a graph's capture, and its launch.
  capture,
  end_capture,
  replay,
  send,
  recv,
  open_inbox,
  until_quiet,
  ask,
  /// A send to an inbox that has to wait for room.
  inbox_send,
};

/// How much each rank gives or takes.
enum class extent : std::uint8_t {
  /// One count for all.
  fixed,
  /// A count for each rank, known at both ends.
  per_rank,
  /// Known only to the sender; the receiver's container is resized.
  any,
  /// Known only to the sender; it must fit the receiver's buffer.
  at_most,
};

/// What the compiled core can do with an array of one type of container.
struct parcel_table {
  std::span<std::byte> (*bytes)(void* array, std::size_t index);
  std::span<std::byte> (*resize)(void* array, std::size_t index, std::size_t bytes);
  void (*swap)(void* array, std::size_t index, void* other, std::size_t other_index);
  /// Moves a container out, into an array of one.
  std::shared_ptr<void> (*take)(void* array, std::size_t index);
};

/// An array of containers.
struct parcel_array {
  void* first = nullptr;
  std::size_t count = 0;
  const parcel_table* table = nullptr;

  std::span<std::byte> bytes(std::size_t index) const { return table->bytes(first, index); }

  std::span<std::byte> resize(std::size_t index, std::size_t bytes) const {
    return table->resize(first, index, bytes);
  }
};

/// One rank's arguments to a call, as the compiled core sees them. It owns nothing.
struct call_args {
  operation what = operation::barrier;
  extent shape = extent::fixed;
  bool in_on_device = false;
  bool out_on_device = false;
  /// The root of a collective, or the other end of a send or receive.
  int peer = 0;
  int tag = 0;
  const element_type* type = nullptr;
  std::span<const std::byte> in = {};
  std::span<std::byte> out = {};
  erased_op op = {};
  /// With `extent::per_rank`: how `in` is divided among the receivers, and `out` among the senders.
  counts in_counts = {};
  counts out_counts = {};
  /// With `extent::any`: the containers that the call reads or fills.
  parcel_array parcels = {};
  stream_handle in_stream = nullptr;
  stream_handle out_stream = nullptr;
  /// With `extent::at_most`: where the number of elements received goes.
  std::size_t* received = nullptr;
};

template <class Data>
auto span_of(Data& data) {
  if constexpr (placed_data<Data>)
    return std::span{data.data(), data.size()};
  else
    return std::span{std::ranges::data(data), std::ranges::size(data)};
}

template <class Data>
bool is_on_device([[maybe_unused]] const Data& data) {
  if constexpr (placed_data<Data> && requires { data.memory; })
    return data.memory == memory_kind::device;
  else
    return placed_data<Data>;
}

template <class Data>
stream_handle stream_of([[maybe_unused]] const Data& data) {
  if constexpr (placed_data<Data>)
    return data.stream();
  else
    return nullptr;
}

template <class Data>
std::span<const std::byte> bytes_of(const Data& data) {
  return std::as_bytes(detail::span_of(data));
}

template <class Data>
std::span<std::byte> writable_bytes_of(Data& data) {
  return std::as_writable_bytes(detail::span_of(data));
}

template <class Container>
inline constexpr parcel_table parcel_table_of = {
    [](void* array, std::size_t index) {
      return detail::writable_bytes_of(static_cast<Container*>(array)[index]);
    },
    [](void* array, std::size_t index, std::size_t bytes) {
      Container& container = static_cast<Container*>(array)[index];
      container.resize(bytes / sizeof(element_of<Container>));
      return detail::writable_bytes_of(container);
    },
    [](void* array, std::size_t index, void* other, std::size_t other_index) {
      std::swap(static_cast<Container*>(array)[index], static_cast<Container*>(other)[other_index]);
    },
    [](void* array, std::size_t index) -> std::shared_ptr<void> {
      return std::make_shared<Container>(std::exchange(static_cast<Container*>(array)[index], {}));
    },
};

template <class Container>
parcel_array parcels_of(Container* first, std::size_t count) {
  return {first, count, &parcel_table_of<Container>};
}

/// The arguments of a call that reads `in` and writes `out`.
template <class In, class Out>
call_args args_for(operation what, const In& in, Out& out, int peer = 0) {
  return {.what = what,
          .in_on_device = detail::is_on_device(in),
          .out_on_device = detail::is_on_device(out),
          .peer = peer,
          .type = &type_of<element_of<In>>,
          .in = detail::bytes_of(in),
          .out = detail::writable_bytes_of(out),
          .in_stream = detail::stream_of(in),
          .out_stream = detail::stream_of(out)};
}

/// The arguments of a call that combines `in` into `out`.
template <class In, class Out, class Op>
call_args reducing_args_for(operation what, const In& in, Out& out, const Op& op, int root = 0) {
  call_args args = detail::args_for(what, in, out, root);
  args.op = detail::erase_op<element_of<In>>(op);
  return args;
}

/// `args` with a count for each rank.
inline call_args with_counts(call_args args, counts in_counts, counts out_counts) {
  args.shape = extent::per_rank;
  args.in_counts = in_counts;
  args.out_counts = out_counts;
  return args;
}

/// The arguments of a call that reads `in`, and reads or fills `count` containers.
template <class Container>
call_args parcel_args_for(operation what, std::span<const std::byte> in, Container* first,
                          std::size_t count, int peer = 0) {
  return {.what = what,
          .shape = extent::any,
          .peer = peer,
          .type = &type_of<element_of<Container>>,
          .in = in,
          .parcels = detail::parcels_of(first, count)};
}

} // namespace actors::detail
