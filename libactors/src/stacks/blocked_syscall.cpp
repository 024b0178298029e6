#include "stacks/blocked_syscall.hpp"

#include "transport/futex.hpp"
#include "transport/system_calls.hpp"

#include <cerrno>
#include <fstream>
#include <string>

#include <ucontext.h>

namespace actors::detail {

std::optional<blocked_syscall> blocked_syscall::of(int thread) {
  std::ifstream file{"/proc/self/task/" + std::to_string(thread) + "/syscall"};
  blocked_syscall found;
  file >> found.number >> std::hex;
  for (std::uint64_t& each : found.arguments)
    file >> each;
  file >> found.stack_pointer >> found.next_instruction;
  return file ? std::optional{found} : std::nullopt;
}

bool blocked_syscall::awaits_other_thread() const {
  int command = static_cast<int>(arguments[1]) & ~FUTEX_CLOCK_REALTIME;
  bool is_private = command == FUTEX_WAIT_PRIVATE || command == FUTEX_WAIT_BITSET_PRIVATE;
  // A join waits, on a futex that is not private, for a thread's number to be cleared.
  bool is_join = (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) &&
                 signal_thread(static_cast<int>(arguments[2]), 0);
  return number == SYS_futex && arguments[3] == 0 && (is_private || is_join);
}

// This is what the kernel does for the calls that it restarts: it puts back the register that the
// result has overwritten, and steps back over the instruction.
void blocked_syscall::resume(void* context) const {
  [[maybe_unused]] mcontext_t& saved = static_cast<ucontext_t*>(context)->uc_mcontext;
#if defined(__x86_64__)
  if (saved.gregs[REG_RAX] == -EINTR &&
      saved.gregs[REG_RIP] == static_cast<greg_t>(next_instruction) &&
      saved.gregs[REG_RSP] == static_cast<greg_t>(stack_pointer)) {
    saved.gregs[REG_RAX] = number;
    saved.gregs[REG_RIP] -= 2;
  }
#elif defined(__aarch64__)
  if (static_cast<std::int64_t>(saved.regs[0]) == -EINTR && saved.pc == next_instruction &&
      saved.sp == stack_pointer) {
    saved.regs[0] = arguments[0];
    saved.pc -= 4;
  }
#endif
}

} // namespace actors::detail
