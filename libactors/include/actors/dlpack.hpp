#pragma once

#include "actors/buffer.hpp"

struct DLManagedTensor; // NOLINT(readability-identifier-naming)

namespace actors {

/// Lends a buffer to another library, without a copy. DLPack carries no stream: the other library
/// must order its work after `data.stream()`.
/// @param data Its memory lasts until the tensor's deleter has run.
[[nodiscard]] ACTORS_EXPORT ::DLManagedTensor* to_dlpack(const buffer& data);

/// Takes over another library's tensor, without a copy.
/// @param tensor Its deleter runs when the last buffer that shares it is gone.
/// @param stream Orders the work on a CUDA tensor.
/// @throws usage_error unless the tensor is dense, row-major and aligned, with a known type, in
///   host or CUDA memory. It then still belongs to the caller.
ACTORS_EXPORT buffer from_dlpack(::DLManagedTensor* tensor, stream_handle stream = nullptr);

} // namespace actors
