#pragma once

// Collectives in chunks, so that a rank works on some while others travel.

#include "actors/communicator.hpp"
#include "actors/device.hpp"

#include <cstdint>
#include <functional>
#include <vector>

namespace actors {

/// Some entries of an array's outermost axis. There are never none.
struct chunk {
  /// The rank that it came from, or `no_rank` in a reduction.
  int source = no_rank;
  /// The index of its first entry in the whole.
  std::size_t first = 0;
  /// A view of the entries. On a GPU, queue the work on `data.stream()`, which is the chunk's own.
  /// When the call returns, later work on the whole's stream follows it.
  buffer data;
};

/// What to do with a chunk. An empty function does nothing.
///
/// It is called on the caller's thread, in an order that does not depend on timing, and must make
/// no call on the communicator. A collective in chunks returns when all its work has been called.
using chunk_work = std::function<void(const chunk&)>;

/// How the chunks of a `streamed_all_gather` travel.
enum class gather_route : std::uint8_t {
  /// Each rank in turn broadcasts its chunk.
  broadcasts,
  /// Each chunk is passed from neighbour to neighbour, and all links are busy at once.
  ring,
};

/// Joins all ranks' `mine` in `all`, and lets the rank work on each part as it lands.
/// @chunk_params
/// @param mine This rank's part. It may be that part of `all`.
/// @param all Where the parts go, along its outermost axis.
/// @param rows How many entries of that axis each rank gives.
/// @param route How the chunks travel.
/// @param use Reads each rank's chunk, starting with this rank's.
/// @label_param
/// @must_agree element type, memory, the shape of `all`, `rows`, `route`, label.
/// @throws usage_error if `rows` does not fit the ranks, `mine` or `all`.
/// @call_errors
ACTORS_EXPORT void streamed_all_gather(device_context& device, const communicator& ranks,
                                       const buffer& mine, const buffer& all, counts rows,
                                       gather_route route, const chunk_work& use,
                                       const call_info& info = {});

/// Combines `data` in place, a chunk at a time, and lets the rank work while chunks travel.
/// @chunk_params
/// @param data This rank's terms, and then the result.
/// @param op A built-in operator.
/// @param chunk_rows The entries of the outermost axis in a chunk.
/// @param fill Writes a chunk, while earlier ones travel.
/// @param use Reads a chunk once it is combined.
/// @label_param
/// @must_agree element type, memory, shape, `op`, `chunk_rows`, label.
/// @throws usage_error if `data` has no axis, or `chunk_rows` is 0.
/// @op_error @call_errors
ACTORS_EXPORT void chunked_all_reduce(device_context& device, const communicator& ranks,
                                      const buffer& data, reduce_op op, std::size_t chunk_rows,
                                      const chunk_work& fill, const chunk_work& use,
                                      const call_info& info = {});

/// Sends `parcels[r]` to rank r, and returns what each rank sent here, as new buffers of one axis.
/// @chunk_params
/// @param parcels One for each rank, all of one type and in one memory.
/// @param chunk_size The elements in a chunk.
/// @param use Reads each chunk that has come, while later ones travel.
/// @label_param
/// @must_agree element type, memory, `chunk_size`, label.
/// @throws usage_error if `parcels` is not as described, or `chunk_size` is 0.
/// @allocation_errors @call_errors
ACTORS_EXPORT std::vector<buffer> chunked_exchange(device_context& device,
                                                   const communicator& ranks,
                                                   const std::vector<buffer>& parcels,
                                                   std::size_t chunk_size, const chunk_work& use,
                                                   const call_info& info = {});

} // namespace actors
