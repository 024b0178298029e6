#include "multiplier.hpp"

#include <cblas.h>
#ifdef LINEAR_HAS_CUBLAS
#include <cublas_v2.h>
#endif

#include <algorithm>
#include <mutex>

namespace {

#ifdef LINEAR_HAS_CUBLAS
void require(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS)
    throw actors::device_error{std::string{"cuBLAS: "} + cublasGetStatusString(status)};
}
#endif

} // namespace

multiplier::multiplier(actors::device_context& device) {
  if (device.kind() == actors::device_kind::cpu)
    return;
#ifdef LINEAR_HAS_CUBLAS
  cublasHandle_t handle = nullptr;
  require(cublasCreate(&handle));
  cublas_ = {handle, cublasDestroy};
#else
  throw actors::device_error{"this build has no cuBLAS; set ACTORS_DEVICE=cpu"};
#endif
}

void multiplier::operator()(const actors::buffer& left, const actors::buffer& right,
                            const actors::buffer& out,
                            [[maybe_unused]] actors::stream_handle stream) const {
  if (out.size() == 0)
    return;
  auto rows = static_cast<int>(out.shape()[0]);
  auto columns = static_cast<int>(out.shape()[1]);
  auto inner = static_cast<int>(left.shape()[1]);
  int left_pitch = std::max(inner, 1);
  float one = 1;
  float zero = 0;
#ifdef LINEAR_HAS_CUBLAS
  if (cublas_) {
    // cuBLAS is column-major, so it is asked for the transpose: right times left.
    require(cublasSetStream(cublas_.get(), stream));
    require(cublasSgemm(cublas_.get(), CUBLAS_OP_N, CUBLAS_OP_N, columns, rows, inner, &one,
                        right.device<float>().data(), columns, left.device<float>().data(),
                        left_pitch, &zero, out.device<float>().data(), columns));
    return;
  }
#endif
  // A single-threaded OpenBLAS gives wrong products if two threads call it at once.
  static std::mutex one_at_a_time;
  std::scoped_lock lock{one_at_a_time};
  cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, rows, columns, inner, one,
              left.host<float>().data(), left_pitch, right.host<float>().data(), columns, zero,
              out.host<float>().data(), columns);
}
