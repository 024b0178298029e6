#pragma once

// The timed loop, the same for every library. A `Library` has rank(), size(), barrier() and
// call(operation, buffers&, root).

#include "sample.hpp"
#include "worker_socket.hpp"

#include <algorithm>
#include <chrono>
#include <optional>
#include <span>
#include <vector>

namespace bench {

/// One rank's data. broadcast, all_reduce and the scans work in place on `in`, and exchange on
/// `parcels`; ping_pong sends `in` and receives `out`.
struct buffers {
  std::size_t count = 0;
  std::vector<double> in;
  std::vector<double> out;
  std::vector<std::vector<double>> parcels;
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
    std::ranges::copy(std::span{data.in}.subspan(to * plan.count, plan.count),
                      data.parcels[to].begin());
  library.call(plan.what, data, root);
  for (std::size_t from = 0; from < data.parcels.size(); ++from)
    std::ranges::copy(data.parcels[from], &data.out[from * plan.count]);

  const std::vector<double>& result = is_in_place(plan.what) ? data.in : data.out;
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
  buffers data{
      plan.count, std::vector<double>(plan.count * (gives_to_each(plan.what) ? ranks : 1)), {}, {}};
  if (!is_in_place(plan.what))
    data.out.resize(plan.count * (takes_from_each(plan.what) ? ranks : 1));
  if (plan.what == operation::exchange)
    data.parcels.assign(ranks, std::vector<double>(plan.count));

  int root = 0;
  auto run = [&](std::uint64_t calls) {
    for (std::uint64_t call = 0; call < calls; ++call) {
      if (plan.rewrites_input) {
        std::ranges::fill(data.in, static_cast<double>(call));
        for (std::vector<double>& parcel : data.parcels)
          std::ranges::fill(parcel, static_cast<double>(call));
      }
      library.call(plan.what, data, root);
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
