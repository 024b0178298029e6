// A host without CAF, linked in place of the library's: every actor is a thread with a queue.
// Debian's CAF is not instrumented, so this is how the thread sanitizer gets to see all the rest.
//
// It also claims a core for each of 8 ranks, which puts small jobs on the flat board even on a
// machine with two.

#include "job/job.hpp"
#include "job/job_driver.hpp"

#include <deque>

namespace actors::detail {

namespace {

class thread_actor {
public:
  thread_actor() : thread_([this] { serve(); }) {}

  ~thread_actor() { stop(); }

  /// It does what is queued, and nothing that comes later.
  void stop() {
    if (!thread_.joinable())
      return;
    send(nullptr);
    thread_.join();
  }

  void send(std::function<void()> message) {
    std::scoped_lock lock{mutex_};
    queue_.push_back(std::move(message));
    changed_.notify_one();
  }

private:
  void serve() {
    for (;;) {
      std::unique_lock lock{mutex_};
      changed_.wait(lock, [this] { return !queue_.empty(); });
      std::function<void()> message = std::move(queue_.front());
      queue_.pop_front();
      lock.unlock();
      if (!message)
        return;
      message();
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> queue_;
  std::thread thread_;
};

class thread_host final : public host, private actor_sender {
public:
  explicit thread_host(settings chosen)
      : job_(std::move(chosen), *this, nullptr), ranks_(job_.size()) {
    job_.open();
  }

  ~thread_host() override {
    job_.close();
    supervisor_.stop();
    progress_actor_.stop();
    for (thread_actor& each : ranks_)
      each.stop();
  }

  void assign(body& work, end_handler on_end) override {
    supervisor_.send([this, &work, on_end] {
      uses_progress_actor_ = work.is_coroutine();
      job_.prepare(work, on_end);
      for (int rank = 0; rank < job_.size(); ++rank)
        ranks_[rank].send([this, rank, &work] { job_.runner_of(rank).start(work); });
    });
  }

  void send_rank_task(int rank, rank_task work) override {
    ranks_[rank].send([this, rank, work] { job_.runner_of(rank).run_task(work); });
  }

  void cancel() override { tell(cancellation{}); }

private:
  void post(int rank, mail item) override {
    (uses_progress_actor_ ? progress_actor_ : ranks_[rank])
        .send([this, rank, item = std::move(item)]() mutable {
          job_.engine_of(rank).receive(std::move(item));
        });
  }

  void wake(int rank) override {
    ranks_[rank].send([this, rank] { job_.runner_of(rank).wake(); });
  }

  void tell(tidings item) override {
    supervisor_.send(
        [this, item = std::move(item)]() mutable { job_.overseer().handle(std::move(item)); });
  }

  std::atomic<bool> uses_progress_actor_{false};
  thread_actor supervisor_;
  thread_actor progress_actor_;
  job job_;
  std::vector<thread_actor> ranks_;
};

} // namespace

std::unique_ptr<host> start_host(settings chosen) {
  chosen.cores = std::max(chosen.cores, tuning::most_flat_members);
  return std::make_unique<thread_host>(std::move(chosen));
}

} // namespace actors::detail
