#pragma once

#include <actors/device.hpp>

#include <memory>

struct cublasContext; // NOLINT(readability-identifier-naming)

/// Products of row-major matrices of floats: by BLAS on the CPU, and by cuBLAS on a GPU.
class multiplier {
public:
  explicit multiplier(actors::device_context& device);

  /// Sets `out` to `left` times `right`. On a GPU that is queued on `stream`.
  void operator()(const actors::buffer& left, const actors::buffer& right,
                  const actors::buffer& out, actors::stream_handle stream) const;

private:
  std::shared_ptr<cublasContext> cublas_;
};
