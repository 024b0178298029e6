// How the engine comes by its body's stack.

#include "collectives/engine.hpp"

#include "protocol/text.hpp"
#include "stacks/symbols.hpp"

#include <fmt/format.h>

#include <climits>

#include <unistd.h>

namespace actors::detail {

namespace {

constexpr std::size_t calls_in_a_crash_report = 8;

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

} // namespace

// A thread that waits in a call needs no signal: it is woken, and answers by itself.
void engine::answer(question asked) {
  if (asked.stack >= stack_request::if_waiting && waiter_ && !waiter_->coroutine) {
    question_for_body_ = asked;
    return;
  }
  bool interrupts =
      asked.stack == stack_request::always && thread_ && !waiter_ && announced_ == nullptr;
  reply(asked, interrupts ? thread_->take_stack() : call_stack{});
}

[[gnu::noinline]] void engine::answer_as_body() noexcept {
  guard([&] {
    question asked = std::exchange(question_for_body_, {});
    raw_stack taken;
    unwind(taken);
    reply(asked, user_frames(taken));
  });
}

void engine::reply(const question& asked, call_stack frames) {
  position where = current_position(asked.history_length);
  where.stack = std::move(frames);
  if (announced_ != nullptr)
    announced_->describe(where, asked.history_length, asked.stack);
  if (asked.stack == stack_request::always) {
    where.host = host_name();
    where.pid = getpid();
  }
  job_->tell_supervisor(position_reply{rank_, asked.round, std::move(where)});
}

// Which of a coroutine's callers are on the stack depends on whether it had to suspend.
[[gnu::noinline]] void engine::sign_with_stack(call& made, int member_rank) {
  sign(made, member_rank, job_->sites);
  if (kind_ == body_kind::coroutine)
    return;
  kept_stack kept = stacks_.here();
  made.stack = kept.frames;
  if (job_->sites == site_rule::compared && !has_peer(made.args.what))
    made.fingerprint += kept.digest;
}

std::string engine::last_calls_text() const {
  position where{.memberships = communicators_.memberships()};
  calls_.describe_history(where, calls_in_a_crash_report);
  std::vector<row> rows;
  rows.reserve(where.history.size());
  for (const past_call& each : where.history)
    rows.push_back(
        {describe(each.call),
         fmt::format("{}on {}", each.sequence != 0 ? fmt::format("call {} ", each.sequence) : "",
                     in_quotes(each.communicator_name)),
         site_of(each.call)});
  return columns(rows, "    ");
}

} // namespace actors::detail
