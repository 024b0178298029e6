#pragma once

#include "collectives/pending_call.hpp"

namespace actors::detail {

/// Is shown every call of a job. Different ranks call it side by side; one rank never does.
class observer {
public:
  virtual ~observer() = default;

  /// The call has been posted.
  virtual void on_begin(int /*rank*/, const pending_call& /*made*/) {}

  /// The call is complete or aborted.
  virtual void on_end(int /*rank*/, const pending_call& /*made*/, clock::time_point /*now*/) {}

  /// A body has waited, for `length` of it because of the call's `held_up`.
  virtual void on_wait(const pending_call& /*made*/, seconds /*length*/) {}

  /// The job has made its last call.
  virtual void close() {}
};

} // namespace actors::detail
