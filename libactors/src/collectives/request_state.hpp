#pragma once

#include "actors/request.hpp"
#include "actors/task.hpp"
#include "collectives/member.hpp"

namespace actors::detail {

/// What a call on an inbox has beyond its arguments.
struct inbox_part {
  std::shared_ptr<served_inbox> inbox = nullptr;
  /// For a call that awaits a handler: what the peer's count must reach.
  std::uint64_t awaited_count = 0;
  /// What the channel carries out in its place, if anything. It must outlive the request.
  const call* announcement = nullptr;
};

/// A non-blocking call, with copies of all that its caller need not keep.
class request_state {
public:
  /// Starts the calls. Throws `usage_error`.
  request_state(std::shared_ptr<member> on, std::span<const call_args> args, const call_info& info,
                std::unique_ptr<held_values> values, inbox_part part = {});
  request_state(const request_state&) = delete;
  request_state& operator=(const request_state&) = delete;
  ~request_state();

  engine& owner() const { return *member_->owner(); }
  call_list calls() { return calls_; }
  bool is_finished() const { return is_finished_; }
  bool is_cancelled() const { return calls_.size() == 1 && calls_.front().transfer.is_cancelled; }

  /// The inbox whose handlers a wait for it runs, or null.
  served_inbox* served() const { return owner().is_in_handler() ? nullptr : inbox_.get(); }

  /// Returns false if the calls are over, and otherwise resumes `body` once they are.
  bool suspend(std::coroutine_handle<> body);

  /// Throws what serving an inbox has thrown while the body was suspended.
  void resume();

  /// Records that the body has seen the calls to be over.
  void finish();

  /// Lets a device call be over once it is on the GPU's queue.
  void settle_for_launch();

  /// Makes later work on `stream` see the result of a device call that is over.
  void hold_back(stream_handle stream);

  std::unique_ptr<held_values> release_values() { return std::move(values_); }

private:
  struct news;

  void keep_copies(call_args& args);
  task<> serve_until_over(served_inbox* inbox);

  std::shared_ptr<member> member_;
  std::shared_ptr<served_inbox> inbox_;
  std::optional<task<>> serving_;
  std::string label_;
  std::vector<std::size_t> in_counts_;
  std::vector<std::size_t> out_counts_;
  std::vector<std::byte> checked_value_;
  std::shared_ptr<const void> user_op_;
  std::unique_ptr<held_values> values_;
  std::vector<pending_call> calls_;
  device_request_handle device_;
  int exceptions_at_start_ = std::uncaught_exceptions();
  bool is_finished_ = false;
};

/// Throws the verdict that ended one of `calls`, if any did, as `engine::throw_verdict` does.
inline void throw_if_aborted(engine& owner, call_list calls) {
  for (const pending_call& each : calls)
    if (each.aborted_by) [[unlikely]]
      owner.throw_verdict(each);
}

} // namespace actors::detail
