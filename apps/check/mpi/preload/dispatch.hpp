#pragma once

#include "intercepted_call.hpp"

#include <atomic>

namespace check {

/// A function that this library defines in MPI's place. Its first call finds where it leads.
struct entry_point {
  const char* symbol;
  /// See `intercepted_call::name`.
  const char* name;
  std::atomic<untyped_function*> next = nullptr;
  /// Null if `next` is not in MPI's own library.
  std::atomic<wrapper> wrap = nullptr;
  std::atomic<bool> is_large = false;
};

/// Carries out a call that has only its caller and arguments filled in.
int dispatch(entry_point& entry, intercepted_call& call);

} // namespace check
