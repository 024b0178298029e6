#pragma once

#include "actors/detail/body.hpp"

#include <exception>
#include <functional>

namespace actors::detail {

/// Why an assignment was never run.
enum class rejection : std::uint8_t { queue_full, deadline_passed, stopped };

/// A body in the queue of a long-lived group. It gets exactly one call of `finish` or `reject`.
class ACTORS_EXPORT assignment {
public:
  virtual ~assignment() = default;

  virtual body& work() = 0;

  /// `verdict` is null if all ranks returned.
  virtual void finish(const std::exception_ptr& verdict) = 0;

  virtual void reject(rejection why) = 0;
};

} // namespace actors::detail
