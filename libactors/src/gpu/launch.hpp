#pragma once

#include "gpu/nccl_api.hpp"
#include "gpu/nccl_op.hpp"

#include <vector>

namespace actors::detail {

/// What launching a job needs of its queue.
class launch_site {
public:
  virtual ~launch_site() = default;

  /// The NCCL communicator of these world ranks, if they have made one.
  virtual ncclComm_t find_comm(const std::vector<int>& members) const = 0;

  /// The same, made now if need be. All the members must then ask for it.
  virtual ncclComm_t comm(const std::vector<int>& members) = 0;

  /// Returns once the last call on `comm` is on the stream.
  virtual void settle(ncclComm_t comm) = 0;
};

/// Puts `job` on `stream`, after the work that it follows.
void launch(nccl_op& job, const nccl_api& nccl, device_state& device, stream_handle stream,
            launch_site& site);

} // namespace actors::detail
