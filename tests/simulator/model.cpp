// Memory, streams and the controls.

#include "simulator/model.hpp"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>
#include <atomic>

#include <sys/mman.h>

namespace simulator {

namespace {

std::atomic<model*> installed = nullptr;
thread_local bool is_thread_in_call = false;

std::string name_of(const stream& one) {
  return fmt::format("stream {} of GPU {}", one.number, one.gpu);
}

std::uint64_t tick_of(const vector_clock& clock, const stream* one) {
  auto found = clock.find(one);
  return found == clock.end() ? 0 : found->second;
}

void check_order(model& machine, const stream& on, const region& touched) {
  std::erase_if(touched.in->accesses, [&](const block::access& earlier) {
    return earlier.tick <= tick_of(machine.seen, earlier.by);
  });
  for (const block::access& earlier : touched.in->accesses) {
    bool overlaps = earlier.first < touched.offset + touched.size && touched.offset < earlier.last;
    bool conflicts = earlier.kind == use::write || touched.kind == use::write;
    if (overlaps && conflicts && earlier.tick > tick_of(on.clock, earlier.by))
      machine.violations.push_back(fmt::format("missing wait: {} uses memory that {} may be using",
                                               name_of(on), name_of(*earlier.by)));
  }
}

bool step_group(model& machine, stream& on, std::set<stream*>& tried) {
  std::vector<std::shared_ptr<operation>> group = on.entries.front().operations;
  bool has_moved = false;
  for (const auto& one : group)
    has_moved = !std::exchange(one->is_running, true) || has_moved;
  for (const auto& one : group) {
    if (one->is_done)
      continue;
    if (has_moved || try_to_complete(*one))
      return true;
    for (operation* other : counterparts(*one))
      if (other != nullptr && !other->is_running && machine.step(*other->on, tried))
        return true;
  }
  return false;
}

std::string describe_wait(const stream& one) {
  const entry& head = one.entries.front();
  if (head.is_held)
    return "a kernel that is held";
  if (head.awaited != nullptr)
    return name_of(*head.awaited);
  for (const auto& each : head.operations)
    if (!each->is_done)
      return fmt::format("its peers in {} of {} as rank {}", each->function, each->count,
                         each->comm->rank);
  return "a GPU that has faulted";
}

void report_leaks(model& machine) {
  auto report = [&](const char* what, std::ptrdiff_t count) {
    if (count > 0)
      machine.violations.push_back(fmt::format("leak: {} {}", count, what));
  };
  report("blocks", std::ranges::count_if(machine.blocks, [&](const auto& each) {
           return !each.second.is_freed && !machine.gpus[each.second.gpu].has_faulted;
         }));
  report("streams", std::ranges::count(machine.streams, false, &stream::is_destroyed) -
                        std::ssize(machine.gpus));
  report("events", std::ranges::count(machine.events, false, &event::is_destroyed));
  report("graphs", std::ranges::count_if(machine.graphs, &graph::handles));
  report("communicators", std::ranges::count_if(machine.communicators, [](const auto& each) {
           return each.state != phase::gone && !each.is_elsewhere;
         }));
}

} // namespace

thread_state& this_thread() {
  static thread_local thread_state state;
  return state;
}

void join(vector_clock& into, const vector_clock& other) {
  for (auto [one, tick] : other)
    into[one] = std::max(into[one], tick);
}

call::call(const char* function) : machine(*installed), lock(machine.mutex) {
  is_thread_in_call = true;
  ++this_thread().calls[function];
  ++machine.callers;
  ++machine.calls[function];
  std::function<void()> action;
  for (planned_failure& plan : machine.failures) {
    if (plan.function == function && plan.gpu == current_gpu() && --plan.calls_left == 0) {
      injected = plan.code;
      action = plan.action;
    }
  }
  if (action) {
    lock.unlock();
    action();
    lock.lock();
  }
}

call::~call() {
  --machine.callers;
  machine.changed.notify_all();
  is_thread_in_call = false;
}

stream& model::make_stream(int gpu) {
  auto number = std::ranges::count(streams, gpu, &stream::gpu);
  return streams.emplace_back(stream{gpu, static_cast<int>(number)});
}

stream* model::find_stream(cudaStream_t handle) {
  if (handle == nullptr)
    return gpus[current_gpu()].default_stream;
  for (stream& one : streams)
    if (reinterpret_cast<cudaStream_t>(&one) == handle && !one.is_destroyed)
      return &one;
  violations.emplace_back("a stream that does not exist was used");
  return nullptr;
}

block* model::find_block(const void* pointer) {
  const auto* address = static_cast<const std::byte*>(pointer);
  auto after = blocks.upper_bound(address);
  if (after == blocks.begin())
    return nullptr;
  block& found = std::prev(after)->second;
  return std::less{}(address, found.address + found.bytes.size()) ? &found : nullptr;
}

std::optional<region> model::find_region(const void* pointer, std::size_t size, use kind, int gpu) {
  if (size == 0)
    return region{};
  block* found = find_block(pointer);
  std::size_t offset =
      found == nullptr ? 0 : static_cast<const std::byte*>(pointer) - found->address;
  if (found == nullptr)
    violations.emplace_back("queued work uses pageable memory, which can block the caller");
  else if (found->is_freed)
    violations.emplace_back("queued work uses memory that was freed");
  else if (size > found->bytes.size() - offset)
    violations.emplace_back("queued work reaches past the end of its memory");
  else if (!found->is_pinned && found->gpu != gpu)
    violations.emplace_back("queued work uses the memory of another GPU");
  else
    return region{found, offset, size, kind};
  return std::nullopt;
}

void model::enqueue(stream& on, entry next, const std::vector<region>& touched) {
  if (on.awaits_launch)
    violations.push_back(name_of(on) + " was used while an NCCL call on it was in progress");
  if (on.capture != nullptr) {
    ++on.capture->clocks[&on][&on];
    on.capture->nodes.push_back({std::move(next), touched});
    return;
  }
  std::ranges::for_each(next.operations, line_up);
  std::uint64_t tick = ++on.clock[&on];
  for (const region& one : touched)
    if (one.in != nullptr)
      check_order(*this, on, one);
  for (const region& one : touched)
    if (one.in != nullptr)
      one.in->accesses.push_back({one.offset, one.offset + one.size, one.kind, &on, tick});
  on.entries.push_back(std::move(next));
}

bool model::step(stream& wanted, std::set<stream*>& tried) {
  if (wanted.entries.empty() || gpus[wanted.gpu].has_faulted || !tried.insert(&wanted).second)
    return false;
  entry& head = wanted.entries.front();
  if (head.is_held)
    return false;
  if (head.awaited != nullptr && head.awaited->completed < head.awaited_tick)
    return step(*head.awaited, tried);
  if (!std::ranges::all_of(head.operations, [](const auto& one) { return one->is_done; }))
    return step_group(*this, wanted, tried);
  if (head.work)
    head.work();
  wanted.entries.pop_front();
  ++wanted.completed;
  return true;
}

void model::run_all() {
  for (bool has_moved = true; std::exchange(has_moved, false);)
    for (stream& one : streams)
      for (std::set<stream*> tried; step(one, tried); tried.clear())
        has_moved = true;
}

void model::drain(std::unique_lock<std::mutex>& lock, int gpu) {
  vector_clock goal;
  for (const stream& one : streams)
    if (gpu < 0 || one.gpu == gpu)
      goal[&one] = tick_of(one.clock, &one);
  changed.notify_all();
  changed.wait(lock, [&] {
    run_all();
    return std::ranges::all_of(goal, [&](const auto& each) {
      return each.first->completed >= each.second || gpus[each.first->gpu].has_faulted;
    });
  });
}

gpus::gpus(settings chosen) : model_(std::make_unique<model>()) {
  model_->random.seed(chosen.seed);
  for (int gpu = 0; gpu < chosen.gpus; ++gpu)
    model_->gpus.push_back({&model_->make_stream(gpu)});
  model_->chosen = std::move(chosen);
  this_thread() = {};
  installed = model_.get();
  model_->replaced = actors::detail::cuda();
  install_cuda(actors::detail::cuda());
  install_graphs(actors::detail::cuda());
  install_nccl(actors::detail::cuda());
}

// The library leaves a thread behind in a call that a held kernel blocks, so that must end first.
gpus::~gpus() {
  std::unique_lock lock{model_->mutex};
  for (stream& one : model_->streams)
    for (entry& each : one.entries)
      each.is_held = false;
  model_->changed.notify_all();
  model_->changed.wait(lock, [&] { return model_->callers == 0; });
  if (!model_->allows_leaks)
    report_leaks(*model_);
  for (const std::string& violation : model_->violations)
    FAIL_CHECK(violation);
  for (auto& [address, one] : model_->blocks)
    if (!one.is_pinned)
      munmap(one.address, one.bytes.size());
  actors::detail::cuda() = model_->replaced;
  installed = nullptr;
}

std::vector<std::string> gpus::take_violations() {
  std::scoped_lock lock{model_->mutex};
  return std::exchange(model_->violations, {});
}

std::vector<std::string> gpus::wait_graph() {
  std::scoped_lock lock{model_->mutex};
  model_->run_all();
  std::vector<std::string> waits;
  for (const stream& one : model_->streams)
    if (!one.entries.empty())
      waits.push_back(name_of(one) + " waits for " + describe_wait(one));
  return waits;
}

std::size_t gpus::calls(const std::string& function) const {
  std::scoped_lock lock{model_->mutex};
  return model_->calls[function];
}

std::map<std::string, std::size_t> gpus::calls_of_this_thread() {
  return this_thread().calls;
}

bool gpus::is_in_call() {
  return is_thread_in_call;
}

void gpus::await_calls(const std::string& function, std::size_t count) const {
  std::unique_lock lock{model_->mutex};
  model_->changed.wait(lock, [&] { return model_->calls[function] >= count; });
}

std::vector<std::string> gpus::ranges() const {
  std::scoped_lock lock{model_->mutex};
  return model_->ranges;
}

bool gpus::has_context(int gpu) const {
  std::scoped_lock lock{model_->mutex};
  return model_->gpus.at(gpu).has_context;
}

void gpus::hold(cudaStream_t stream) {
  call control{"hold"};
  model_->enqueue(*model_->find_stream(stream), {.is_held = true}, {});
}

void gpus::release(cudaStream_t stream) {
  call control{"release"};
  for (entry& each : model_->find_stream(stream)->entries)
    each.is_held = false;
}

void gpus::before_call(const std::string& function, int gpu, std::function<void()> action) {
  call control{"before_call"};
  model_->failures.push_back({function, gpu, 0, 1, std::move(action)});
}

void gpus::fail_call(const std::string& function, int gpu, int code, int nth) {
  call control{"fail_call"};
  model_->failures.push_back({function, gpu, code, nth});
}

void gpus::stall_startup(int gpu) {
  call control{"stall_startup"};
  model_->gpus.at(gpu).stalls_startup = true;
}

void gpus::break_network(int gpu, int nccl_code) {
  call control{"break_network"};
  for (communicator& one : model_->communicators)
    if (one.gpu == gpu)
      one.error = static_cast<ncclResult_t>(nccl_code);
}

void gpus::fault(int gpu) {
  call control{"fault"};
  model_->gpus.at(gpu).has_faulted = true;
}

void gpus::allow_leaks() {
  call control{"allow_leaks"};
  model_->allows_leaks = true;
}

} // namespace simulator
