#include "actors/shortage.hpp"

#include "support/allocations.hpp"

#include <atomic>
#include <cerrno>
#include <limits>
#include <thread>

#include <dlfcn.h>
#include <pthread.h>

namespace {

constexpr long plenty = std::numeric_limits<long>::max();

std::atomic<long> allocations_left = plenty;
std::atomic<long> threads_left = plenty;
std::atomic<bool> do_threads_stay_short = false;
std::atomic<std::thread::id> short_of_threads;

} // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" int pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                              void* (*run)(void*), void* argument) noexcept {
  static auto real =
      reinterpret_cast<decltype(&pthread_create)>(dlsym(RTLD_NEXT, "pthread_create"));
  std::thread::id only = short_of_threads;
  if (only == std::thread::id{} || only == std::this_thread::get_id())
    if (long left = --threads_left; left == 0 || (left < 0 && do_threads_stay_short))
      return EAGAIN;
  return real(thread, attributes, run, argument);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

/// A connection that CAF was taking on when an allocation failed keeps itself alive.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" const char* __lsan_default_suppressions() {
  return "leak:default_multiplexer::new_scribe";
}

namespace support {

bool on_allocation() noexcept {
  return --allocations_left != 0;
}

void on_release() noexcept {}

memory_shortage::memory_shortage(long n) {
  allocations_left = n;
}

memory_shortage::~memory_shortage() {
  end();
}

bool memory_shortage::end() {
  return allocations_left.exchange(plenty) <= 0;
}

thread_shortage::thread_shortage(long n, extent how_long, reach whom) {
  do_threads_stay_short = how_long == extent::from_then_on;
  short_of_threads = whom == reach::this_thread ? std::this_thread::get_id() : std::thread::id{};
  threads_left = n;
}

thread_shortage::~thread_shortage() {
  threads_left = plenty;
}

bool thread_shortage::has_struck() {
  return threads_left <= 0;
}

} // namespace support
