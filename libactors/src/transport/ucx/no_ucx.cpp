#include "actors/error.hpp"
#include "transport/network.hpp"

namespace actors::detail {

bool has_ucx_support() {
  return false;
}

std::unique_ptr<network> start_ucx(std::size_t /*peers*/) {
  throw error{"libactors was built without UCX"};
}

} // namespace actors::detail
