#pragma once

#include "transport/gpu_message.hpp"

namespace actors::detail {

/// Checks the hellos of all members, given in their order, for what would make NCCL fail or hang.
/// Returns their welcome, without its two ids.
gpu_message::welcome welcome_for(const std::vector<gpu_message::hello>& hellos);

/// What tells this host from others, as NCCL sees it.
std::string host_identity();

/// `2.28.9` for 22809.
std::string nccl_version_text(int code);

} // namespace actors::detail
