#pragma once

#include "transport/internal_failure.hpp"

#include <memory>

namespace caf {
class actor_system;
} // namespace caf

namespace actors::detail {

/// An actor system that only the library uses. Its workers sleep while they are idle.
///
/// CAF ends the process if a thread fails to start while it builds a system. With CAF 0.17 the
/// system is therefore built with no thread, and run on threads that are started afterwards, so
/// that such a failure is an exception. CAF 1.x has no public way to do that.
class own_system {
public:
  /// A system for actors. CAF 1.x gives its workers the default stack instead.
  own_system(int workers, std::size_t stack_bytes);

  /// A system for a broker. What its sockets' loop throws goes to `failure`, which must outlive it.
  explicit own_system(internal_failure& failure);

  /// Waits for its actors to end.
  ~own_system();

  caf::actor_system& get();

  /// Building a system or spawning in it leaves the thread a reference to its logger, which another
  /// thread that destroyed the system would wait for. This drops it.
  static void leave_thread();

private:
  struct parts;

  std::unique_ptr<parts> parts_;
};

} // namespace actors::detail
