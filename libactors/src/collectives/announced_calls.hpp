#pragma once

#include "supervision/messages.hpp"

namespace actors::detail {

/// The calls of a rank that another library carries out, as its engine sees them. They never wait
/// in the engine and cannot be aborted, so a freeze does not hold them back: what a verdict on them
/// rests on stays true. The holder of the engine's lock calls these.
class announced_calls {
public:
  virtual void describe(position& where, std::size_t history_length, stack_request stack) = 0;

  virtual void on_freeze() = 0;

  /// A ruling has come, with a verdict or null.
  virtual void on_ruling(const std::shared_ptr<const verdict>& outcome) = 0;

protected:
  ~announced_calls() = default;
};

} // namespace actors::detail
