#include "gpu_comparison.hpp"

#include "loop.hpp"

#include <actors/actors.hpp>

#include <cuda_runtime_api.h>
#include <fmt/core.h>
#include <nccl.h>

#include <dlfcn.h>

namespace bench {

namespace {

using doubles = actors::device_span<double>;

constexpr std::size_t small_call_bytes = 1024;
/// Fewer than the library lets a rank run ahead, so that no call waits for the GPU.
constexpr int queued_calls = 100;
constexpr int waits_per_round = 15;
constexpr int warm_up_rounds = 2;
constexpr double work_seconds = 3e-3;

template <class Action>
double seconds_for(const Action& action) {
  auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
}

/// NCCL as a program would use it alone: a blocking communicator, and calls on its own stream.
class plain_nccl {
public:
  plain_nccl(const actors::communicator& world, nccl_finder find)
      : find_(find), size_(world.size()) {
    ncclUniqueId id{};
    if (world.rank() == 0)
      check(get_unique_id_(&id));
    id = world.broadcast_value(id, 0);
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    check(init_rank_(&comm_, size_, id, world.rank(), &config));
  }

  plain_nccl(const plain_nccl&) = delete;
  plain_nccl& operator=(const plain_nccl&) = delete;

  ~plain_nccl() { (std::uncaught_exceptions() > 0 ? abort_ : destroy_)(comm_); }

  void call(operation what, doubles in, doubles out, int root) const {
    cudaStream_t on = in.stream();
    switch (what) {
    case operation::broadcast:
      return check(broadcast_(in.data(), in.data(), in.size(), ncclDouble, root, comm_, on));
    case operation::reduce:
      return check(reduce_(in.data(), out.data(), in.size(), ncclDouble, ncclSum, root, comm_, on));
    case operation::all_reduce:
      return check(all_reduce_(in.data(), in.data(), in.size(), ncclDouble, ncclSum, comm_, on));
    case operation::all_gather:
      return check(all_gather_(in.data(), out.data(), in.size(), ncclDouble, comm_, on));
    case operation::reduce_scatter:
      return check(
          reduce_scatter_(in.data(), out.data(), out.size(), ncclDouble, ncclSum, comm_, on));
    default:
      return all_to_all(in, out);
    }
  }

private:
  static void check(ncclResult_t code) {
    if (code != ncclSuccess)
      throw std::runtime_error{
          fmt::format("plain NCCL failed with code {}", static_cast<int>(code))};
  }

  void all_to_all(doubles in, doubles out) const {
    std::size_t count = in.size() / size_;
    check(group_start_());
    for (int peer = 0; peer < size_; ++peer) {
      check(send_(in.data() + peer * count, count, ncclDouble, peer, comm_, in.stream()));
      check(recv_(out.data() + peer * count, count, ncclDouble, peer, comm_, in.stream()));
    }
    check(group_end_());
  }

  nccl_finder find_;
  int size_;
  ncclComm_t comm_ = nullptr;

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define FOUND(member, name) decltype(&name) member = reinterpret_cast<decltype(&name)>(find_(#name))
  FOUND(get_unique_id_, ncclGetUniqueId);
  FOUND(init_rank_, ncclCommInitRankConfig);
  FOUND(destroy_, ncclCommDestroy);
  FOUND(abort_, ncclCommAbort);
  FOUND(broadcast_, ncclBroadcast);
  FOUND(reduce_, ncclReduce);
  FOUND(all_reduce_, ncclAllReduce);
  FOUND(all_gather_, ncclAllGather);
  FOUND(reduce_scatter_, ncclReduceScatter);
  FOUND(send_, ncclSend);
  FOUND(recv_, ncclRecv);
  FOUND(group_start_, ncclGroupStart);
  FOUND(group_end_, ncclGroupEnd);
#undef FOUND
};

void checked_call(const actors::communicator& world, operation what, doubles in, doubles out,
                  int root) {
  switch (what) {
  case operation::broadcast:
    return world.broadcast(in, root);
  case operation::reduce:
    return world.reduce(in, out, actors::sum, root);
  case operation::all_reduce:
    return world.all_reduce(in, actors::sum);
  case operation::all_gather:
    return world.all_gather(in, out);
  case operation::reduce_scatter:
    return world.reduce_scatter(in, out, actors::sum);
  default:
    return world.all_to_all(in, out);
  }
}

/// One rank's buffers for one point, and one of the two ways to make its call.
struct gpu_library {
  const actors::communicator& world;
  actors::device_context& device;
  /// Null for checked calls.
  const plain_nccl* plain;
  actors::buffer in;
  actors::buffer out;

  int rank() const { return world.rank(); }
  int size() const { return world.size(); }

  void launch(operation what, int root) const {
    if (plain != nullptr)
      plain->call(what, in.device<double>(), out.device<double>(), root);
    else
      checked_call(world, what, in.device<double>(), out.device<double>(), root);
  }

  /// The call as `call_and_verify` wants it, from and to the host.
  void call(operation what, buffers& data, int root) const {
    device.copy(actors::buffer::view(data.in), in);
    device.copy(actors::buffer::view(data.out), out);
    launch(what, root);
    std::ranges::copy(device.to_host<double>(in), data.in.begin());
    std::ranges::copy(device.to_host<double>(out), data.out.begin());
  }

  // The barrier also keeps the two libraries' kernels from running at the same time.
  double seconds_per_call(const trial& plan) const {
    world.barrier();
    double seconds = seconds_for([&] {
      for (std::uint64_t made = 0; made < plan.calls; ++made)
        launch(plan.what, static_cast<int>(made % size()));
      device.synchronize();
    });
    return world.all_reduce_value(seconds, actors::max) / static_cast<double>(plan.calls);
  }

  double seconds_to_queue() const {
    doubles data = in.device<double>();
    world.barrier();
    double seconds = seconds_for([&] {
      for (int made = 0; made < queued_calls; ++made) {
        if (plain != nullptr)
          plain->call(operation::all_reduce, data, {}, 0);
        else
          world.all_reduce(data, actors::sum);
      }
    });
    device.synchronize();
    return world.all_reduce_value(seconds, actors::max) / queued_calls;
  }
};

/// Copies that keep a GPU busy for about `work_seconds`, and take the host far less to queue.
class gpu_work {
public:
  /// Rank 0 sizes the work while the others wait, since they may share its GPU.
  gpu_work(const actors::communicator& world, actors::device_context& device) : device_(device) {
    if (world.rank() == 0)
      calibrate();
    resize(world.broadcast_value(from_.size(), 0));
    copies_ = world.broadcast_value(copies_, 0);
  }

  void queue() const {
    for (int made = 0; made < copies_; ++made)
      device_.copy(from_, to_);
  }

private:
  void resize(std::size_t count) {
    from_ = device_.full({count}, 0.0);
    to_ = device_.allocate<double>({count});
  }

  double least_seconds() const {
    auto run = [this] {
      queue();
      device_.synchronize();
    };
    return std::min({seconds_for(run), seconds_for(run), seconds_for(run)});
  }

  void calibrate() {
    constexpr std::size_t most_count = std::size_t{32} << 20U;
    resize(most_count >> 8U);
    while (from_.size() < most_count && least_seconds() < work_seconds / 2)
      resize(2 * from_.size());
    copies_ = std::max(1, static_cast<int>(copies_ * work_seconds / least_seconds()));
  }

  actors::device_context& device_;
  actors::buffer from_;
  actors::buffer to_;
  int copies_ = 16;
};

/// The median of `sample` for each library. They take turns, and so does the one that goes first.
template <class Sample>
std::vector<double> medians_in_turn(const std::array<gpu_library, 2>& libraries, int rounds,
                                    const Sample& sample) {
  std::array<std::vector<double>, 2> samples;
  for (int turn = 0; turn < 2 * rounds; ++turn) {
    int which = (turn + turn / 2) % 2;
    samples[which].push_back(sample(libraries[which]));
  }
  return {median(samples[0]), median(samples[1])};
}

std::vector<double> time_point(actors::rank_context& self, const plain_nccl& plain,
                               const point& row, int rounds, std::size_t most_calls) {
  const actors::communicator& world = self.world();
  actors::device_context& device = self.device();
  constexpr std::size_t bytes_per_sample = std::size_t{1} << 30U;
  trial plan{row.what, false, row.bytes / sizeof(double),
             std::min(std::max<std::size_t>(bytes_per_sample / row.bytes, 10), most_calls)};
  buffers data = buffers_for(plan, world.size(), on_heap);
  gpu_library checked{world, device, nullptr, device.from_host(data.in),
                      device.from_host(data.out)};
  std::array libraries{checked, checked};
  libraries[1].plain = &plain;

  for (const gpu_library& each : libraries) {
    if (!call_and_verify(each, plan, data, world.size() - 1))
      throw std::runtime_error{fmt::format(
          "{} gave a wrong result for {} of {} doubles", each.plain != nullptr ? "NCCL" : "actors",
          operation_names.at(static_cast<std::size_t>(plan.what)), plan.count)};
    world.barrier();
  }
  return medians_in_turn(libraries, rounds,
                         [&](const gpu_library& each) { return each.seconds_per_call(plan); });
}

std::vector<latency> time_latencies(actors::rank_context& self, const plain_nccl& plain, int rounds,
                                    stream_waiter wait) {
  const actors::communicator& world = self.world();
  actors::device_context& device = self.device();
  gpu_work work{world, device};
  actors::buffer data = device.full({small_call_bytes / sizeof(double)}, 0.0);
  std::array libraries{gpu_library{world, device, nullptr, data, data},
                       gpu_library{world, device, &plain, data, data}};
  device.synchronize();

  auto compare = [&](const char* name, int samples, const auto& sample) {
    medians_in_turn(libraries, warm_up_rounds, sample);
    std::vector<double> seconds = medians_in_turn(libraries, samples, sample);
    return latency{name, seconds[0], seconds[1]};
  };
  auto seconds_to_queue = [](const gpu_library& each) { return each.seconds_to_queue(); };
  auto seconds_to_finish = [&](const gpu_library& each) {
    world.barrier();
    double seconds = seconds_for([&] {
      work.queue();
      each.launch(operation::all_reduce, 0);
      if (each.plain != nullptr)
        wait(device.stream());
      else
        device.synchronize();
    });
    return world.all_reduce_value(seconds, actors::max);
  };
  return {compare("queue", rounds, seconds_to_queue),
          compare("synchronize", rounds * waits_per_round, seconds_to_finish)};
}

/// A checked call goes first, to name what plain NCCL would only fail or hang on.
plain_nccl start_both(actors::rank_context& self, nccl_finder find) {
  actors::buffer first = self.device().scalar(0.0);
  self.world().async().all_reduce(first.device<double>(), actors::sum).wait();
  return plain_nccl{self.world(), find};
}

} // namespace

void* find_in_system_nccl(const char* name) {
  static void* const library = dlopen("libnccl.so.2", RTLD_NOW | RTLD_LOCAL);
  void* function = library == nullptr ? nullptr : dlsym(library, name);
  if (function == nullptr)
    throw std::runtime_error{fmt::format("libnccl.so.2 is missing, or has no {}", name)};
  return function;
}

void wait_in_cuda(actors::stream_handle stream) {
  if (cudaError_t code = cudaStreamSynchronize(stream); code != cudaSuccess)
    throw std::runtime_error{fmt::format("plain CUDA failed: {}", cudaGetErrorString(code))};
}

int compare_on_gpus(const actors::options& options, int rounds, nccl_finder find,
                    std::vector<point>& points, std::size_t most_calls) {
  std::vector<int> sizes = actors::run(options, [&](actors::rank_context& self) {
    plain_nccl plain = start_both(self, find);
    for (point& row : points) {
      std::vector<double> seconds = time_point(self, plain, row, rounds, most_calls);
      if (self.world().rank() == 0) {
        row.ratio = seconds[1] / seconds[0];
        row.seconds = std::move(seconds);
      }
    }
    return self.world().size();
  });
  return sizes.front();
}

std::vector<latency> compare_latencies_on_gpus(const actors::options& options, int rounds,
                                               nccl_finder find, stream_waiter wait) {
  std::vector<latency> found;
  actors::run(options, [&](actors::rank_context& self) {
    plain_nccl plain = start_both(self, find);
    std::vector<latency> own = time_latencies(self, plain, rounds, wait);
    if (self.world().rank() == 0)
      found = std::move(own);
  });
  return found;
}

} // namespace bench
