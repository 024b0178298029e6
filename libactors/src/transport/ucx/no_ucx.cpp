#include "actors/error.hpp"
#include "transport/network.hpp"

namespace actors::detail {

std::unique_ptr<network> start_ucx() {
  throw error{"libactors was built without UCX"};
}

} // namespace actors::detail
