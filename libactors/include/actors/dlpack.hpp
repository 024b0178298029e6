#pragma once

#include "actors/buffer.hpp"

struct DLManagedTensor; // NOLINT(readability-identifier-naming)

namespace actors {

/// Lends `data` to another library, without a copy. Its memory lasts until the tensor's deleter has
/// run. DLPack carries no stream: the other library must order its work after `data.stream()`.
[[nodiscard]] ACTORS_EXPORT ::DLManagedTensor* to_dlpack(const buffer& data);

/// Takes over `tensor`, without a copy, and runs its deleter when the last buffer that shares it is
/// gone. `stream` orders the work on a CUDA tensor. Throws `usage_error` unless the tensor is dense
/// and row-major, with a known type, in host or CUDA memory; it then still belongs to the caller.
ACTORS_EXPORT buffer from_dlpack(::DLManagedTensor* tensor, stream_handle stream = nullptr);

} // namespace actors
