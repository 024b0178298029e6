#include "job/local_rank.hpp"

#include "collectives/member.hpp"

#include <system_error>

#include <pthread.h>

namespace actors::detail {

local_rank::local_rank(std::shared_ptr<engine> owner)
    : engine_(std::move(owner)), context_(engine_, join_world(engine_)) {}

local_rank::~local_rank() {
  if (!thread_.joinable())
    return;
  {
    std::scoped_lock lock{mutex_};
    is_stopping_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void local_rank::start(body& work) {
  if (work.is_coroutine()) {
    run(work);
    return;
  }
  try {
    std::scoped_lock lock{mutex_};
    if (!thread_.joinable())
      thread_ = std::thread{[this] { serve(); }};
    next_ = &work;
  } catch (const std::system_error& failure) {
    engine_->end_body(std::make_exception_ptr(
        error{std::string{"its thread could not start; a coroutine body needs none: "} +
              failure.what()}));
  }
  changed_.notify_one();
}

void local_rank::wake() {
  if (std::coroutine_handle<> ready = engine_->attend())
    ready.resume();
}

local_rank::root local_rank::run(body& work) {
  std::exception_ptr thrown;
  try {
    // Under the automatic choice CUDA is left alone until the body asks for its device.
    if (engine_->job().devices->settings().device.kind() == device_kind::cuda)
      context_.device();
    co_await work.start(context_, engine_->rank() - engine_->job().where.own().first_rank);
  } catch (...) {
    thrown = std::current_exception();
  }
  engine_->end_body(thrown);
}

void local_rank::serve() {
  pthread_setname_np(pthread_self(), ("rank " + std::to_string(engine_->rank())).c_str());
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

} // namespace actors::detail
