#pragma once

#include "protocol/position.hpp"

#include <map>

namespace actors::detail {

/// How long others have waited for one rank.
struct wait_account {
  seconds total{0};
  std::uint64_t waits = 0;
  seconds longest{0};
  std::string longest_call = {};
};

/// By world rank.
using wait_accounts = std::map<int, wait_account>;

} // namespace actors::detail
