#include "device/back_end.hpp"

namespace pauli {

const back_end* cuda_back_end() {
  return nullptr;
}

} // namespace pauli
