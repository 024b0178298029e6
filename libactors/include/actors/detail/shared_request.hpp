#pragma once

#include "actors/detail/body.hpp"

namespace actors::detail {

/// A value as `encode` leaves it.
using encoded_value = std::vector<std::byte>;

/// A request to all ranks of a service, of which this process may have only some.
class ACTORS_EXPORT shared_request : public body {
public:
  /// Its type, for reports.
  virtual std::string_view name() const = 0;

  /// What the ranks here have returned. Throws `refusal` if one of them did.
  virtual encoded_value encode_results() = 0;
};

} // namespace actors::detail
