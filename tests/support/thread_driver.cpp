// A driver without CAF, linked in place of the library's: every actor is a thread with a queue.
// Debian's CAF is not instrumented, so this is how the thread sanitizer gets to see all the rest.
//
// It also claims a core for each of 8 ranks, which puts small jobs on the flat board even on a
// machine with two.

#include "job/job.hpp"
#include "support/thread_broker.hpp"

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

class thread_driver final : public job_driver {
public:
  explicit thread_driver(settings chosen)
      : ranks_(chosen.ranks), job_(std::move(chosen), *this, start_thread_broker),
        supervisor_state_(job_.make_supervisor()) {
    for (int index = 0; index < job_.size(); ++index)
      rank_states_.push_back(job_.take_rank(index));
    job_.open();
  }

  ~thread_driver() override {
    job_.close();
    supervisor_.stop();
    progress_actor_.stop();
    for (int index = 0; index < job_.size(); ++index) {
      ranks_[index].stop();
      job_.give_back(index, std::move(rank_states_[index]));
    }
  }

  // Its actors have threads of their own, so the destructor need not be put off.
  bool stop(std::chrono::milliseconds /*limit*/) override { return true; }
  job& driven() override { return job_; }

private:
  void to_rank(int index, rank_message message) override {
    ranks_[index].send([this, index, message = std::move(message)]() mutable {
      rank_states_[index]->receive(std::move(message));
    });
  }

  void to_progress_actor(int index, engine_message message) override {
    progress_actor_.send([this, index, message = std::move(message)]() mutable {
      job_.engine_of(index).receive(std::move(message));
    });
  }

  void to_supervisor(int from, supervisor_message message) override {
    supervisor_.send([this, from, message = std::move(message)]() mutable {
      supervisor_state_->receive(from, std::move(message));
    });
  }

  // These actors start at once, and an exception in one ends the test program.
  void start_progress_actor() override {}
  void replace_dead_actors() override {}

  thread_actor supervisor_;
  thread_actor progress_actor_;
  // It is destroyed after the job, whose threads may send to it until then.
  std::deque<thread_actor> ranks_;
  job job_;
  std::unique_ptr<supervisor> supervisor_state_;
  std::vector<std::unique_ptr<local_rank>> rank_states_;
};

} // namespace

std::unique_ptr<job_driver> start_job(settings chosen) {
  chosen.cores = std::max(chosen.cores, tuning::most_flat_members);
  return std::make_unique<thread_driver>(std::move(chosen));
}

} // namespace actors::detail
