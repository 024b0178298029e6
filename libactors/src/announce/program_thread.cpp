#include "announce/program_thread.hpp"

#include "transport/system_calls.hpp"

#include <algorithm>
#include <deque>
#include <system_error>

#include <pthread.h>

namespace actors::detail {

namespace {

struct thread_registry {
  std::mutex mutex;
  std::deque<program_thread> records;
};

// Threads may still make calls while the program exits.
thread_registry& registry() {
  static auto* const only = new thread_registry;
  return *only;
}

} // namespace

// `exit` would destroy a thread_local before the handlers that end the job have run. It leaves a
// key's value alone.
program_thread& program_thread::enrol(int rank) {
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    if (int cause = pthread_key_create(&made, retire); cause != 0)
      throw std::system_error{cause, std::generic_category(), "cannot keep track of a thread"};
    pthread_atfork([] { registry().mutex.lock(); }, [] { registry().mutex.unlock(); }, after_fork);
    return made;
  }();
  auto& [mutex, records] = registry();
  std::scoped_lock lock{mutex};
  auto spare = std::ranges::find(records, 0, &program_thread::thread);
  own = spare != records.end() ? &*spare : &records.emplace_back(rank);
  own->thread_ = this_thread_id();
  if (body_thread::current() == nullptr)
    own->scope_.emplace(&own->stack_taker_);
  pthread_setspecific(key, own);
  return *own;
}

void program_thread::retire(void* /*record*/) {
  program_thread& self = *std::exchange(own, nullptr);
  self.leave();
  self.scope_.reset();
  self.thread_ = 0;
}

void program_thread::after_fork() {
  for (program_thread& each : registry().records) {
    each.leave();
    each.thread_ = &each == own ? this_thread_id() : 0;
  }
  registry().mutex.unlock();
}

std::vector<program_thread*> program_thread::all() {
  auto& [mutex, records] = registry();
  std::scoped_lock lock{mutex};
  std::vector<program_thread*> living;
  for (program_thread& each : records)
    if (each.thread() != 0)
      living.push_back(&each);
  return living;
}

call_stack program_thread::take_stack() {
  std::scoped_lock lock{stack_mutex_};
  return stack_taker_.take_stack();
}

} // namespace actors::detail
