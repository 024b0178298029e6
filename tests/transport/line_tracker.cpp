#include "transport/line_tracker.hpp"

#include <cstdint>
#include <unordered_map>
#include <utility>

namespace line_tracker {

namespace {

constexpr std::uintptr_t line_bytes = 64;
constexpr std::uintptr_t stack_bytes = 1 << 20;

int acting = nobody;
std::size_t crossings = 0;

void touch(const void* start, std::size_t bytes, bool is_write) {
  // By line, the domains that have it, as bits.
  static auto& holders = *new std::unordered_map<std::uintptr_t, std::uint64_t>;
  auto first = reinterpret_cast<std::uintptr_t>(start);
  // Each rank would have a stack of its own.
  bool is_on_stack =
      first - reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) < stack_bytes;
  if (acting == nobody || bytes == 0 || is_on_stack)
    return;
  int domain = std::exchange(acting, nobody);
  std::uint64_t own = std::uint64_t{1} << domain;
  for (std::uintptr_t line = first / line_bytes; line <= (first + bytes - 1) / line_bytes; ++line) {
    std::uint64_t& held = holders[line];
    crossings += (held & ~own) != 0 && (is_write || (held & own) == 0) ? 1 : 0;
    held = is_write ? own : held | own;
  }
  acting = domain;
}

} // namespace

void act_as(int domain) {
  acting = domain;
}

void read(const void* start, std::size_t bytes) {
  if (acting != nobody)
    touch(start, bytes, false);
}

void write(const void* start, std::size_t bytes) {
  if (acting != nobody)
    touch(start, bytes, true);
}

std::size_t take_crossings() {
  return std::exchange(crossings, 0);
}

} // namespace line_tracker

using line_tracker::read;
using line_tracker::write;

// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses,misc-use-internal-linkage,readability-identifier-naming):
// the compiler chooses these names
extern "C" {

void* __real_memcpy(void* to, const void* from, std::size_t bytes);
void* __wrap_memcpy(void* to, const void* from, std::size_t bytes) {
  read(from, bytes);
  write(to, bytes);
  return __real_memcpy(to, from, bytes);
}

void __tsan_init() {}
void __tsan_func_entry(void* /*caller*/) {}
void __tsan_func_exit() {}
void __tsan_vptr_update(void* /*place*/, void* /*table*/) {}
void __tsan_atomic_thread_fence(int /*order*/) {}
void __tsan_read_range(void* start, std::size_t bytes) {
  read(start, bytes);
}
void __tsan_write_range(void* start, std::size_t bytes) {
  write(start, bytes);
}

#define PLAIN_HOOKS(bytes)                                                                         \
  void __tsan_read##bytes(void* start) {                                                           \
    read(start, bytes);                                                                            \
  }                                                                                                \
  void __tsan_write##bytes(void* start) {                                                          \
    write(start, bytes);                                                                           \
  }

#define ATOMIC_HOOKS(bits, word)                                                                   \
  word __tsan_atomic##bits##_load(const word* at, int) {                                           \
    read(at, sizeof(word));                                                                        \
    return *at;                                                                                    \
  }                                                                                                \
  word __tsan_atomic##bits##_exchange(word* at, word value, int) {                                 \
    write(at, sizeof(word));                                                                       \
    return std::exchange(*at, value);                                                              \
  }                                                                                                \
  void __tsan_atomic##bits##_store(word* at, word value, int) {                                    \
    __tsan_atomic##bits##_exchange(at, value, 0);                                                  \
  }                                                                                                \
  word __tsan_atomic##bits##_fetch_add(word* at, word more, int) {                                 \
    return __tsan_atomic##bits##_exchange(at, static_cast<word>(*at + more), 0);                   \
  }                                                                                                \
  word __tsan_atomic##bits##_fetch_sub(word* at, word less, int) {                                 \
    return __tsan_atomic##bits##_exchange(at, static_cast<word>(*at - less), 0);                   \
  }

PLAIN_HOOKS(1)
PLAIN_HOOKS(2)
PLAIN_HOOKS(4)
PLAIN_HOOKS(8)
PLAIN_HOOKS(16)
ATOMIC_HOOKS(8, std::uint8_t)
ATOMIC_HOOKS(32, std::uint32_t)
ATOMIC_HOOKS(64, std::uint64_t)
}
// NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses,misc-use-internal-linkage,readability-identifier-naming)
