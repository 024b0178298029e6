#pragma once

// Collectives in chunks, so that a rank works on some while others travel. Each must agree in the
// element type, the memory and the label, and returns when all work has been called. The work is
// called on the caller's thread, in an order that does not depend on timing, and must make no call
// on the communicator.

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
using chunk_work = std::function<void(const chunk&)>;

enum class gather_route : std::uint8_t {
  /// Each rank in turn broadcasts its chunk.
  broadcasts,
  /// Each chunk is passed from neighbour to neighbour, and all links are busy at once.
  ring,
};

/// Joins all ranks' `mine` in `all`, of whose outermost axis rank r gives `rows[r]` entries, and
/// calls `use` to read each rank's chunk as it lands, starting with this rank's. `mine` may be its
/// part of `all`. Must agree too: the shape of `all`, `rows`, `route`.
ACTORS_EXPORT void streamed_all_gather(device_context& device, const communicator& ranks,
                                       const buffer& mine, const buffer& all, counts rows,
                                       gather_route route, const chunk_work& use,
                                       const call_info& info = {});

/// Combines `data` in place, `chunk_rows` entries of its outermost axis at a time. It calls `fill`
/// to write a chunk while earlier ones travel, and `use` once a chunk is combined. Must agree too:
/// the shape, `op`, `chunk_rows`.
ACTORS_EXPORT void chunked_all_reduce(device_context& device, const communicator& ranks,
                                      const buffer& data, reduce_op op, std::size_t chunk_rows,
                                      const chunk_work& fill, const chunk_work& use,
                                      const call_info& info = {});

/// Sends `parcels[r]` to rank r, and returns what each rank sent here, as new buffers of one axis.
/// It calls `use` on each `chunk_size` elements of those while later ones travel. Must agree too:
/// `chunk_size`.
ACTORS_EXPORT std::vector<buffer> chunked_exchange(device_context& device,
                                                   const communicator& ranks,
                                                   const std::vector<buffer>& parcels,
                                                   std::size_t chunk_size, const chunk_work& use,
                                                   const call_info& info = {});

} // namespace actors
