#pragma once

// The timed loop, the same for every library. A `Library` has rank(), size(), barrier(),
// allocate(count) and call(operation, buffers&, root).

#include "sample.hpp"
#include "worker_socket.hpp"

#include <algorithm>
#include <bit>
#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace bench {

/// Memory for doubles, from wherever a library likes to have it.
using storage = std::shared_ptr<double>;

// It starts on a page. At some other offsets the kernel's copy and memcpy are many times slower,
// which libactors avoids and the MPIs do not.
inline storage on_heap(std::size_t count) {
  constexpr std::align_val_t page{4096};
  return {new (page) double[count](), [](double* values) { operator delete[](values, page); }};
}

/// One rank's data. broadcast, all_reduce and the scans work in place on `in`, and exchange on
/// `parcels`; ping_pong sends `in` and receives `out`.
struct buffers {
  std::size_t count = 0;
  std::span<double> in;
  std::span<double> out;
  std::vector<std::vector<double>> parcels;
  std::array<storage, 2> memory;
};

/// What `rank` has at `index`. Sums of these are exact, so results can be compared for equality.
inline double input_at(int rank, std::size_t index) {
  return static_cast<double>(index % 1021) + 1024.0 * (rank + 1);
}

inline double sum_at(int ranks, std::size_t index) {
  return static_cast<double>(index % 1021) * ranks + 512.0 * ranks * (ranks + 1);
}

inline bool is_in_place(operation what) {
  return what == operation::broadcast || what == operation::all_reduce || what == operation::scan ||
         what == operation::exclusive_scan;
}

template <class Allocate>
buffers buffers_for(const trial& plan, int ranks, Allocate allocate) {
  std::size_t in = plan.count * (gives_to_each(plan.what) ? ranks : 1);
  std::size_t out =
      is_in_place(plan.what) ? 0 : plan.count * (takes_from_each(plan.what) ? ranks : 1);
  std::array memory{allocate(in), allocate(out)};
  buffers data{plan.count, {memory[0].get(), in}, {memory[1].get(), out}, {}, memory};
  if (plan.what == operation::exchange)
    data.parcels.assign(ranks, std::vector<double>(plan.count));
  return data;
}

// These two are not inlined, so that every library runs the same instructions. They take a cache
// line at a time, since a slower loop would hide the libraries' differences.

inline constexpr std::size_t doubles_in_a_line = 8;

[[gnu::noinline]] inline void write_all(std::span<double> values, std::uint64_t call) {
  for (; values.size() >= doubles_in_a_line; values = values.subspan(doubles_in_a_line))
    std::fill_n(values.data(), doubles_in_a_line, static_cast<double>(call));
  std::ranges::fill(values, static_cast<double>(call));
}

[[gnu::noinline]] inline void read_all(std::span<const double> values) {
  using word_pair [[gnu::vector_size(16)]] = std::uint64_t;
  word_pair bits{};
  for (; values.size() >= doubles_in_a_line; values = values.subspan(doubles_in_a_line)) {
    auto pair_at = [&](std::size_t index) {
      return std::bit_cast<word_pair>(std::array{values[index], values[index + 1]});
    };
    bits ^= (pair_at(0) | pair_at(2)) + (pair_at(4) | pair_at(6));
  }
  for (double value : values)
    bits[0] ^= std::bit_cast<std::uint64_t>(value);
  asm volatile("" : : "r"(bits[0] ^ bits[1]));
}

inline void write_input(operation what, buffers& data, bool is_root, std::uint64_t call) {
  for (std::vector<double>& parcel : data.parcels)
    write_all(parcel, call);
  if (data.parcels.empty() &&
      (is_root || (what != operation::broadcast && what != operation::scatter)))
    write_all(data.in, call);
}

inline void read_result(operation what, const buffers& data, bool is_root) {
  for (const std::vector<double>& parcel : data.parcels)
    read_all(parcel);
  bool is_for_root = what == operation::reduce || what == operation::gather;
  if (data.parcels.empty() && (is_root ? what != operation::broadcast : !is_for_root))
    read_all(is_in_place(what) ? data.in : data.out);
}

/// What element `index` of a rank's result must be, unless that is left open.
inline std::optional<double> expected_at(const trial& plan, int rank, int ranks, int root,
                                         std::size_t index) {
  auto sender = static_cast<int>(index / plan.count);
  std::size_t own_part = rank * plan.count + index % plan.count;
  switch (plan.what) {
  case operation::broadcast:
    return input_at(root, index);
  case operation::reduce:
    return rank == root ? std::optional{sum_at(ranks, index)} : std::nullopt;
  case operation::all_reduce:
    return sum_at(ranks, index);
  case operation::gather:
  case operation::all_gather:
    return rank == root || plan.what == operation::all_gather
               ? std::optional{input_at(sender, index % plan.count)}
               : std::nullopt;
  case operation::reduce_scatter:
    return sum_at(ranks, own_part);
  case operation::scatter:
    return input_at(root, own_part);
  case operation::all_to_all:
  case operation::exchange:
    return input_at(sender, own_part);
  case operation::scan:
    return sum_at(rank + 1, index);
  case operation::exclusive_scan:
    return rank > 0 ? std::optional{sum_at(rank, index)} : std::nullopt;
  default:
    return (rank ^ 1) < ranks ? std::optional{input_at(rank ^ 1, index)} : std::nullopt;
  }
}

/// Makes one call on known data, and checks every element of the result.
template <class Library>
bool call_and_verify(Library& library, const trial& plan, buffers& data, int root) {
  for (std::size_t index = 0; index < data.in.size(); ++index)
    data.in[index] = input_at(library.rank(), index);
  std::ranges::fill(data.out, -1.0);
  for (std::size_t to = 0; to < data.parcels.size(); ++to)
    std::ranges::copy(data.in.subspan(to * plan.count, plan.count), data.parcels[to].begin());
  library.call(plan.what, data, root);
  for (std::size_t from = 0; from < data.parcels.size(); ++from)
    std::ranges::copy(data.parcels[from], &data.out[from * plan.count]);

  std::span<const double> result = is_in_place(plan.what) ? data.in : data.out;
  for (std::size_t index = 0; index < result.size(); ++index)
    if (expected_at(plan, library.rank(), library.size(), root, index).value_or(result[index]) !=
        result[index])
      return false;
  return true;
}

/// Runs `plan` on one rank. The root rotates, and the clock stops when every rank has finished.
template <class Library>
sample measure(Library& library, const trial& plan) {
  int ranks = library.size();
  buffers data =
      buffers_for(plan, ranks, [&](std::size_t count) { return library.allocate(count); });

  int root = 0;
  auto run = [&](std::uint64_t calls) {
    for (std::uint64_t call = 0; call < calls; ++call) {
      if (plan.touches_data)
        write_input(plan.what, data, library.rank() == root, call);
      library.call(plan.what, data, root);
      if (plan.touches_data)
        read_result(plan.what, data, library.rank() == root);
      root = root + 1 == ranks ? 0 : root + 1;
    }
    library.barrier();
  };

  bool is_correct = call_and_verify(library, plan, data, ranks - 1);
  run(plan.calls / 4);
  auto start = std::chrono::steady_clock::now();
  run(plan.calls);
  std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  is_correct = call_and_verify(library, plan, data, 0) && is_correct;
  // A ping-pong is two messages.
  auto calls = static_cast<double>(plan.calls * (plan.what == operation::ping_pong ? 2 : 1));
  return {elapsed.count() / calls, is_correct};
}

/// Runs the trials that come from `socket` on one rank, until it is closed.
template <class Library>
void serve_trials(Library& library, const std::string& socket) {
  worker_socket driver;
  if (driver.attach(connect, socket))
    for (trial plan; driver.get(plan) && driver.put(measure(library, plan));) {
    }
}

} // namespace bench
