#pragma once

#include <new>
#include <thread>

namespace actors::detail {

/// Runs `work` until it has the few bytes that it needs. This is for steps that nobody could take
/// later and that have nobody left to report to, such as scheduling an actor or stopping one.
template <class Work>
void until_allocated(Work work) {
  for (;;) {
    try {
      work();
      return;
    } catch (const std::bad_alloc&) {
      std::this_thread::yield();
    }
  }
}

} // namespace actors::detail
