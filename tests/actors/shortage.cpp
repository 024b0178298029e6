#include "actors/shortage.hpp"

#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdlib>
#include <limits>
#include <new>
#include <thread>

#include <dlfcn.h>
#include <pthread.h>

namespace {

constexpr long plenty = std::numeric_limits<long>::max();

std::atomic<long> allocations_left = plenty;
std::atomic<long> threads_left = plenty;
std::atomic<bool> do_threads_stay_short = false;
std::atomic<std::thread::id> short_of_threads;

void* allocate(std::size_t bytes, std::size_t alignment) {
  void* block = nullptr;
  if (--allocations_left == 0 ||
      posix_memalign(&block, std::max(alignment, sizeof(void*)), bytes) != 0)
    throw std::bad_alloc{};
  return block;
}

[[gnu::noinline]] void release(void* block) {
  std::free(block);
}

} // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
void* operator new(std::size_t bytes) {
  return allocate(bytes, alignof(std::max_align_t));
}

void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return allocate(bytes, static_cast<std::size_t>(alignment));
}

void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return --allocations_left == 0 ? nullptr : std::malloc(bytes);
}

void operator delete(void* block) noexcept {
  release(block);
}

void operator delete(void* block, std::size_t /*bytes*/) noexcept {
  release(block);
}

void operator delete(void* block, std::align_val_t /*alignment*/) noexcept {
  release(block);
}

void operator delete(void* block, std::size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
  release(block);
}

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

namespace support {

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
