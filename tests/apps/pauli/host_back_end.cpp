#include "host_back_end.hpp"

#ifdef PAULI_HAS_THRUST
#include "device/thrust_launch.hpp"

#include <thrust/execution_policy.h>
#endif

const pauli::back_end* fixtures::host_back_end() {
#ifdef PAULI_HAS_THRUST
  // With several workers, the items are divided as on a GPU and are not met in order.
  static constexpr pauli::back_end host{
      false, [](int, CUstream_st*) { return 3U; },
      [](const pauli::any_pass& pass, std::uint32_t workers, CUstream_st*) {
        pauli::launch_with(thrust::host, pass, workers);
      }};
  return &host;
#else
  return nullptr;
#endif
}
