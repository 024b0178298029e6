#include "stacks/body_thread.hpp"

#include "stacks/symbols.hpp"
#include "transport/futex.hpp"
#include "transport/system_calls.hpp"

#include <cerrno>

#include <sys/mman.h>

namespace actors::detail {

namespace {

constexpr int answer_milliseconds = 250;

thread_local body_thread* rank_here = nullptr;

/// Where a thread's handlers run, so that they can when its own stack has overflowed.
class handler_stack {
public:
  handler_stack() {
    if (stack_t present{}; sigaltstack(nullptr, &present) != 0 || present.ss_flags != SS_DISABLE)
      return;
    memory_ = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    stack_t wanted{.ss_sp = memory_, .ss_flags = 0, .ss_size = size};
    if (memory_ != MAP_FAILED)
      sigaltstack(&wanted, nullptr);
  }

  handler_stack(const handler_stack&) = delete;
  handler_stack& operator=(const handler_stack&) = delete;

  ~handler_stack() {
    stack_t none{.ss_sp = nullptr, .ss_flags = SS_DISABLE, .ss_size = 0};
    if (memory_ != MAP_FAILED && sigaltstack(&none, nullptr) == 0)
      munmap(memory_, size);
  }

private:
  static constexpr std::size_t size = std::size_t{128} << 10U;

  void* memory_ = MAP_FAILED;
};

bool has_stack_handler() {
  struct sigaction now{};
  return sigaction(body_thread::stack_signal, nullptr, &now) == 0 &&
         now.sa_sigaction == body_thread::on_stack_signal;
}

} // namespace

body_thread::scope::scope(body_thread* rank) noexcept : rank_(rank) {
  if (rank_ == nullptr)
    return;
  thread_local const handler_stack spare;
  thread_local const int thread = this_thread_id();
  rank_here = rank_;
  rank_->thread_ = thread;
}

body_thread::scope::~scope() {
  if (rank_ == nullptr)
    return;
  rank_->thread_ = 0;
  rank_here = nullptr;
}

body_thread* body_thread::current() {
  return rank_here;
}

void body_thread::on_stack_signal(int /*signal*/, siginfo_t* /*details*/, void* context) {
  body_thread* const self = rank_here;
  if (std::uint32_t seen = asked;
      self == nullptr || !self->stage_.compare_exchange_strong(seen, writing))
    return;
  int users_errno = errno;
  if (sigsetjmp(self->after_unwinding_, 1) == 0) {
    self->is_unwinding_ = true;
    unwind_interrupted(self->taken_);
  }
  self->is_unwinding_ = false;
  if (self->blocked_in_)
    self->blocked_in_->resume(context);
  self->stage_ = written;
  futex_wake_one(self->stage_);
  errno = users_errno;
}

void body_thread::escape_if_unwinding() {
  if (rank_here != nullptr && rank_here->is_unwinding_)
    siglongjmp(rank_here->after_unwinding_, 1);
}

// A question that is not answered in time stays open, so that a late handler still resumes the
// system call.
call_stack body_thread::take_stack() {
  int thread = thread_;
  std::uint32_t seen = asked;
  stage_.compare_exchange_strong(seen, idle);
  if (thread == 0 || seen == writing || !has_stack_handler())
    return {};
  blocked_in_ = blocked_syscall::of(thread);
  stage_ = asked;
  if (!signal_thread(thread, stack_signal))
    return {};
  wait_while(stage_, asked, answer_milliseconds);
  wait_while(stage_, writing, answer_milliseconds);
  return stage_ == written ? user_frames(taken_) : call_stack{};
}

} // namespace actors::detail
