#include "job/local_rank.hpp"

#include "collectives/member.hpp"
#include "device/topology.hpp"
#include "job/exit_watch.hpp"

#include <pthread.h>

namespace actors::detail {

local_rank::local_rank(int rank, const std::shared_ptr<job_context>& job,
                       std::unique_ptr<transport> wires)
    : device_(std::make_shared<device_state>(job->devices, job->where.place_of(rank))),
      engine_(std::make_shared<engine>(rank, job, std::move(wires), device_,
                                       std::make_unique<device_call_order>(rank, *job, device_))),
      context_(engine_, join_world(engine_)) {}

local_rank::~local_rank() {
  if (!thread_)
    return;
  {
    std::scoped_lock lock{mutex_};
    is_stopping_ = true;
  }
  changed_.notify_one();
  thread_.reset();
}

void local_rank::receive(rank_message message) {
  exit_watch watch{engine_->job(), engine_->rank(), process_};
  own_float_scope modes{modes_};
  std::visit([this](auto& each) { on(std::move(each)); }, message);
}

void local_rank::on(const start_body& order) {
  if (order.number <= last_body_) {
    report_end();
    return;
  }
  last_body_ = order.number;
  bool is_coroutine = order.work->is_coroutine();
  engine_->begin_body(order.number, is_coroutine ? body_kind::coroutine : body_kind::blocking);
  if (is_coroutine)
    run(*order.work);
  else
    hand_to_thread(*order.work);
}

void local_rank::on(wakeup /*message*/) {
  if (std::coroutine_handle<> ready = engine_->attend()) {
    body_thread::scope here{engine_->thread()};
    ready.resume();
  }
}

void local_rank::on(const rank_task& task) {
  body_thread::scope here{engine_->thread()};
  engine_->set_task(task.name);
  task.run(context_);
  engine_->set_task({});
}

void local_rank::hand_to_thread(body& work) {
  try {
    std::scoped_lock lock{mutex_};
    if (!thread_)
      thread_.emplace(engine_->job().stack_size, [this] { serve(); });
    next_ = &work;
  } catch (const std::exception& problem) {
    end(std::make_exception_ptr(error{text_or_out_of_memory([&] {
      return std::string{"its thread could not start; a coroutine body needs none: "} +
             problem.what();
    })}));
  }
  changed_.notify_one();
}

void local_rank::serve() {
  pthread_setname_np(pthread_self(), ("rank " + std::to_string(engine_->rank())).c_str());
  exit_watch watch{engine_->job(), engine_->rank(), process_};
  for (;;) {
    std::unique_lock lock{mutex_};
    changed_.wait(lock, [this] { return next_ != nullptr || is_stopping_; });
    body* work = std::exchange(next_, nullptr);
    if (work == nullptr)
      return;
    lock.unlock();
    run(*work);
  }
}

// Only the allocation of the coroutine's frame can throw.
void local_rank::run(body& work) noexcept {
  body_thread::scope here{engine_->thread()};
  try {
    run_as_coroutine(work);
  } catch (...) {
    end(std::current_exception());
  }
}

local_rank::root local_rank::run_as_coroutine(body& work) {
  std::exception_ptr thrown;
  try {
    if (!cores_.empty() && !work.is_coroutine())
      pin_this_thread(cores_);
    // Under the automatic choice CUDA is left alone until the body asks for its device.
    if (engine_->job().devices->settings().device.kind() == device_kind::cuda)
      context_.device();
    co_await work.start(context_, engine_->rank() - engine_->job().where.own().first_rank);
  } catch (...) {
    thrown = std::current_exception();
  }
  end(thrown);
}

void local_rank::end(const std::exception_ptr& thrown) noexcept {
  body_ended news = engine_->end_body(thrown);
  {
    std::scoped_lock lock{mutex_};
    ending_ = std::move(news);
  }
  report_end();
}

// It may be the end of an earlier body, which the supervisor ignores.
void local_rank::report_end() noexcept {
  job_context& job = engine_->job();
  job.failure->guard(engine_->rank(), "its actor", [&] {
    std::unique_lock lock{mutex_};
    std::optional<body_ended> news = ending_;
    lock.unlock();
    if (news)
      job.tell_supervisor(std::move(*news));
  });
}

} // namespace actors::detail
