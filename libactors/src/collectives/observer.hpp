#pragma once

#include "collectives/pending_call.hpp"

namespace actors::detail {

/// Is shown every call of a job. Different ranks call it side by side; one rank never does.
class observer {
public:
  virtual ~observer() = default;

  virtual void on_post(int rank, const pending_call& made) = 0;

  /// The call is complete or doomed.
  virtual void on_end(int rank, const pending_call& made, clock::time_point now) = 0;

  /// The job has made its last call.
  virtual void close() = 0;
};

} // namespace actors::detail
