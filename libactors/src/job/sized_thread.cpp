#include "job/sized_thread.hpp"

#include "device/text.hpp"

#include <algorithm>
#include <fstream>
#include <system_error>

#include <sys/resource.h>
#include <unistd.h>

namespace actors::detail {

namespace {

/// A thread's stack also holds its thread-local variables and the library's own frames.
constexpr std::size_t stack_overhead = std::size_t{256} << 10;
constexpr std::size_t usual_stack = std::size_t{8} << 20;
constexpr std::size_t address_space_for_stacks = std::size_t{8} << 40;

rlim_t soft_limit(decltype(RLIMIT_STACK) resource) {
  rlimit limit{};
  return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

bool is_overcommit_refused() {
  return std::ifstream{"/proc/sys/vm/overcommit_memory"}.get() == '2';
}

} // namespace

sized_thread::sized_thread(std::size_t stack_bytes, std::function<void()> work)
    : work_(std::move(work)) {
  auto enter = [](void* self) noexcept -> void* {
    static_cast<sized_thread*>(self)->work_();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  int problem = pthread_attr_setstacksize(&attributes, stack_bytes + stack_overhead);
  if (problem == 0)
    problem = pthread_create(&handle_, &attributes, enter, this);
  pthread_attr_destroy(&attributes);
  if (problem != 0)
    throw std::system_error{problem, std::generic_category(),
                            "a thread with a stack of " + size_text(stack_bytes)};
}

sized_thread::~sized_thread() {
  pthread_join(handle_, nullptr);
}

// A thread's stack cannot grow, so all of it is mapped at once. That costs only addresses, unless
// untouched pages count against a limit; the stacks then leave most of that to the heap.
std::size_t default_stack_bytes(int ranks) {
  auto memory = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  if (rlim_t stack = soft_limit(RLIMIT_STACK); stack <= memory / 2)
    return stack;
  rlim_t mappable = std::min(soft_limit(RLIMIT_AS), soft_limit(RLIMIT_DATA));
  if (is_overcommit_refused())
    mappable = std::min<rlim_t>(mappable, memory);
  std::size_t for_all = std::min<rlim_t>(mappable / 4, address_space_for_stacks);
  return std::max(usual_stack, std::min(memory / 2, for_all / static_cast<std::size_t>(ranks)));
}

} // namespace actors::detail
