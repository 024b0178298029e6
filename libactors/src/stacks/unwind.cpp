#include "stacks/unwind.hpp"

#include <cstdint>

#include <dlfcn.h>
#include <ucontext.h>
#include <unwind.h>

namespace actors::detail {

namespace {

struct walk {
  raw_stack& into;
  bool is_in_handler;
};

_Unwind_Reason_Code take_frame(_Unwind_Context* frame, void* state) {
  auto& [into, is_in_handler] = *static_cast<walk*>(state);
  int is_interrupted = 0;
  _Unwind_Ptr address = _Unwind_GetIPInfo(frame, &is_interrupted);
  is_in_handler = is_in_handler && is_interrupted == 0;
  // A return address lies after its instruction, so an interrupted one is made to as well.
  if (!is_in_handler && address != 0)
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it is never followed
    into.room[into.depth++] = reinterpret_cast<void*>(address + (is_interrupted != 0 ? 1 : 0));
  return into.depth < into.room.size() ? _URC_NO_REASON : _URC_END_OF_STACK;
}

void walk_stack(walk state) {
  state.into.depth = 0;
  _Unwind_Backtrace(take_frame, &state);
}

using backtrace_function = int (*)(void**, int);

// Linking libunwind would put it in charge of the whole program's exceptions. It takes a lock as a
// thread ends, later than ThreadSanitizer can bear.
backtrace_function load_libunwind() {
  if (dlsym(RTLD_DEFAULT, "__tsan_init") != nullptr)
    return nullptr;
  void* library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
  return library != nullptr ? reinterpret_cast<backtrace_function>(dlsym(library, "unw_backtrace"))
                            : nullptr;
}

} // namespace

void unwind(raw_stack& into) {
  walk_stack({into, false});
}

void unwind_interrupted(raw_stack& into) {
  walk_stack({into, true});
}

void undo_bad_call([[maybe_unused]] const void* address, void* context) {
  [[maybe_unused]] mcontext_t& saved = static_cast<ucontext_t*>(context)->uc_mcontext;
#if defined(__x86_64__)
  if (saved.gregs[REG_RIP] == reinterpret_cast<greg_t>(address)) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the call has pushed its return address
    saved.gregs[REG_RIP] = *reinterpret_cast<const greg_t*>(saved.gregs[REG_RSP]) - 1;
    saved.gregs[REG_RSP] += sizeof(greg_t);
  }
#elif defined(__aarch64__)
  constexpr int link_register = 30;
  if (saved.pc == reinterpret_cast<std::uintptr_t>(address))
    saved.pc = saved.regs[link_register] - 1;
#endif
}

void unwind_often(raw_stack& into) {
  static const backtrace_function cached_unwind = load_libunwind();
  int depth = cached_unwind != nullptr
                  ? cached_unwind(into.room.data(), static_cast<int>(into.room.size()))
                  : 0;
  if (depth > 0)
    into.depth = static_cast<std::size_t>(depth);
  else
    unwind(into);
}

} // namespace actors::detail
