#pragma once

// The two linear layers of tensor parallelism. Each multiplies some rows while others travel.

#include "multiplier.hpp"

#include <actors/overlap.hpp>
#include <actors/partition.hpp>

struct linear_layers {
  /// How many of `batch` rows each rank has.
  std::vector<std::size_t> rows_of(std::size_t batch) const {
    std::vector<std::size_t> rows(ranks.size());
    for (int rank = 0; rank < ranks.size(); ++rank)
      rows[rank] = actors::contiguous_share(batch, rank, ranks.size()).count;
    return rows;
  }

  /// A rank has some rows of the input and some columns of the weights. It gathers the whole input
  /// in `all`, and gets those columns of the output.
  void column_parallel(const actors::buffer& mine, const actors::buffer& all,
                       const actors::buffer& weights, const actors::buffer& out,
                       actors::gather_route route) const {
    auto use = [&](const actors::chunk& part) {
      multiply(part.data, weights, out.slice(part.first, part.data.shape()[0]), part.data.stream());
    };
    actors::streamed_all_gather(device, ranks, mine, all, rows_of(all.shape()[0]), route, use);
  }

  /// A rank has some columns of the input and those rows of the weights. All get the whole output.
  void row_parallel(const actors::buffer& in, const actors::buffer& weights,
                    const actors::buffer& out, std::size_t chunk_rows) const {
    auto fill = [&](const actors::chunk& part) {
      multiply(in.slice(part.first, part.data.shape()[0]), weights, part.data, part.data.stream());
    };
    actors::chunked_all_reduce(device, ranks, out, actors::sum, chunk_rows, fill, {});
  }

  actors::device_context& device;
  actors::communicator ranks;
  multiplier multiply{device};
};
