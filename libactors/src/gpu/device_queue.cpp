// A queue's two threads. The launch thread takes the ops whose callers do not, and may block in
// NCCL or CUDA. The watch thread never does: it notices the ends of ops, keeps the time limits, and
// aborts, which also brings back whoever is blocked.

#include "gpu/device_queue.hpp"

#include "gpu/launcher.hpp"
#include "gpu/op_watch.hpp"
#include "protocol/failure.hpp"

#include <fmt/core.h>

#include <future>

namespace actors::detail {

namespace {

using seconds = device_limits::seconds;

/// How long a peer's own verdict may take to arrive after NCCL has noticed the trouble.
constexpr seconds remote_grace{2};

/// Runs `work` on a thread of its own, which is left behind if it takes longer than `limit`.
/// Returns whether the work is done.
template <class Work>
bool run_within(seconds limit, Work work) {
  std::packaged_task<void()> task{std::move(work)};
  std::future<void> result = task.get_future();
  std::thread helper;
  try {
    helper = std::thread{std::move(task)};
  } catch (const std::system_error&) {
    return false;
  }
  bool has_ended = result.wait_for(limit) == std::future_status::ready;
  if (has_ended)
    helper.join();
  else
    helper.detach();
  return has_ended;
}

} // namespace

struct device_queue::parts : std::enable_shared_from_this<parts> {
  explicit parts(queue_setup given) : setup(std::move(given)) {}

  /// Runs `work`, and fails the rank with what it throws. Returns whether it ran to its end.
  /// Aborting before the verdict would make healthy peers see errors, and share the blame.
  template <class Work>
  bool guard(const std::shared_ptr<device_op>& doing, Work work) noexcept {
    try {
      work();
      return true;
    } catch (const work_stopped&) { // NOLINT(bugprone-empty-catch)
    } catch (const nccl_error& failure) {
      if (!failure.is_remote() || !ops.await_stop(remote_grace))
        fail(doing.get());
    } catch (...) {
      fail(doing.get());
    }
    return false;
  }

  void fail(const device_op* doing) {
    std::exception_ptr cause = std::current_exception();
    ops.fail(text_or_out_of_memory([&] {
               return doing != nullptr ? fmt::format("in {}: {}", doing->name, message_of(cause))
                                       : message_of(cause);
             }),
             cause);
  }

  /// For the holder of the turn, which it gives back.
  void launch_next() noexcept {
    beside_captures relaxed;
    std::shared_ptr<device_op> op;
    ops.end_launch(guard(op, [&] {
      op = ops.next();
      if (!ops.has_room())
        await_room();
      launches.launch(*op);
    }));
  }

  void await_room() {
    for (poll_pace pace; !ops.retire() && !ops.has_room(); ops.require_running()) {
      links.check_health();
      pace.pause();
    }
  }

  /// Makes the rank's GPU the thread's own. NCCL's threads and ports must go even if it cannot be.
  void adopt_thread() const {
    beside_captures::stay();
    try {
      make_current(setup.device->take_gpu()->info().index);
    } catch (const device_error&) { // NOLINT(bugprone-empty-catch)
    }
  }

  void run_launches() {
    using enum op_queue::duty;
    adopt_thread();
    for (op_queue::duty next = launch; next != finalize && (next = ops.await_turn()) != leave;) {
      if (next == launch) {
        launch_next();
        continue;
      }
      guard(nullptr, [&] {
        next == finalize ? links.finalize_all() : links.drop_those_with(ops.lost_peers());
      });
      ops.end_duty();
    }
  }

  void run_watch() {
    adopt_thread();
    if (!guard(nullptr, [this] { watch(); }))
      ops.await_stop(std::nullopt);
    if (ops.await_finalized()) {
      end_links(&link_table::destroy_all);
    } else {
      ops.await_notes();
      poll_pace pace;
      end_links(&link_table::abort_all);
      drain(pace);
    }
    ops.abandon_all();
  }

  void watch() {
    op_watch limits{setup, ops};
    for (poll_pace pace; ops.rest(pace);) {
      if (ops.retire())
        pace = poll_pace{};
      if (op_queue::oldest_op oldest = ops.oldest(); oldest.op) {
        ops.between_turns([this] { links.check_health(); });
        limits.check(oldest);
      }
    }
  }

  void end_links(void (link_table::*end)()) {
    if (!run_within(setup.limits.teardown, [this, end] {
          adopt_thread();
          (links.*end)();
        }))
      leave_behind();
  }

  /// A thread that is stuck in NCCL may come back at any time, even while the process is ending, so
  /// it must find these and must not be the one to free them.
  void leave_behind() {
    static std::mutex mutex;
    static auto* const kept = new std::vector<std::shared_ptr<parts>>;
    setup.device->host().mark_wedged();
    std::scoped_lock lock{mutex};
    kept->push_back(shared_from_this());
  }

  // The return of an abort does not prove that the kernels have left.
  void drain(const poll_pace& pace) const {
    std::shared_ptr<const device_op> latest = ops.latest();
    try {
      while (latest && !latest->done.has_passed()) {
        if (pace.waited() > setup.limits.teardown) {
          setup.device->host().mark_wedged();
          // The pool's blocks are still not reused under it.
          latest->done.hold_back(setup.device->stream(0));
          return;
        }
        pace.pause();
      }
    } catch (const device_error&) { // NOLINT(bugprone-empty-catch)
      // A GPU that has faulted runs nothing any more.
    }
  }

  queue_setup setup;
  op_queue ops{setup};
  link_mail mail{setup, ops};
  link_table links{setup, ops, mail};
  launcher launches{setup, ops, mail, links};
};

device_queue::device_queue(queue_setup setup) : parts_(std::make_shared<parts>(std::move(setup))) {}

// NOLINTNEXTLINE(bugprone-exception-escape): a thread cannot be left to run with no owner.
device_queue::~device_queue() {
  close();
  join();
}

device_queue::launcher_of device_queue::submit(std::shared_ptr<device_op> op, launcher_of wanted) {
  if (!launch_thread_.joinable())
    launch_thread_ = std::thread{&parts::run_launches, parts_.get()};
  if (!watch_thread_.joinable())
    watch_thread_ = std::thread{&parts::run_watch, parts_.get()};
  bool wants_turn = wanted == launcher_of::caller && parts_->launches.is_direct(*op);
  return parts_->ops.submit(std::move(op), wants_turn) ? launcher_of::caller
                                                       : launcher_of::launch_thread;
}

device_queue::launcher_of device_queue::claim(const device_op& op) {
  return parts_->ops.claim(op, [&] { return parts_->launches.is_direct(op); })
             ? launcher_of::caller
             : launcher_of::launch_thread;
}

void device_queue::launch(const device_op& op) {
  parts_->launch_next();
  if (op.reached() == op_stage::waiting)
    parts_->ops.await_abandoned(op);
}

bool device_queue::has_link(std::span<const int> members) const {
  return parts_->links.has_link(members);
}

void device_queue::hurry() {
  parts_->ops.hurry();
}

void device_queue::deliver(gpu_message message) {
  if (const auto* aborting = std::get_if<gpu_message::aborting>(&message.content))
    parts_->ops.on_aborting(message.from, aborting->verdict);
  else if (std::holds_alternative<gpu_message::noted>(message.content))
    parts_->ops.on_noted(message.from);
  else if (std::holds_alternative<gpu_message::in_long_phase>(message.content))
    parts_->ops.on_long_phase();
  else
    parts_->mail.deliver(std::move(message));
}

void device_queue::abort(const std::exception_ptr& verdict) {
  parts_->ops.abort(verdict);
}

std::exception_ptr device_queue::verdict() const {
  return parts_->ops.verdict();
}

bool device_queue::is_idle() const {
  return parts_->ops.is_idle();
}

void device_queue::close() {
  parts_->ops.close();
}

void device_queue::join() {
  if (watch_thread_.joinable())
    watch_thread_.join();
  if (!launch_thread_.joinable())
    return;
  if (parts_->ops.await_free_turn()) {
    launch_thread_.join();
  } else {
    parts_->leave_behind();
    launch_thread_.detach();
  }
}

} // namespace actors::detail
