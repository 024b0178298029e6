#include "gpu_comparison.hpp"

#include "loop.hpp"

#include <actors/actors.hpp>

#include <fmt/core.h>
#include <nccl.h>

#include <dlfcn.h>

namespace bench {

namespace {

using doubles = actors::device_span<double>;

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
    device.copy(actors::buffer::view(std::span{data.in}), in);
    device.copy(actors::buffer::view(std::span{data.out}), out);
    launch(what, root);
    data.in = device.to_host<double>(in);
    data.out = device.to_host<double>(out);
  }

  // The barrier also keeps the two libraries' kernels from running at the same time.
  double seconds_per_call(const trial& plan) const {
    world.barrier();
    auto start = std::chrono::steady_clock::now();
    for (std::uint64_t made = 0; made < plan.calls; ++made)
      launch(plan.what, static_cast<int>(made % size()));
    device.synchronize();
    std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    return world.all_reduce_value(elapsed.count(), actors::max) / static_cast<double>(plan.calls);
  }
};

std::vector<double> time_point(actors::rank_context& self, const plain_nccl& plain,
                               const point& row, int rounds) {
  const actors::communicator& world = self.world();
  actors::device_context& device = self.device();
  constexpr std::size_t bytes_per_sample = std::size_t{1} << 30U;
  trial plan{row.what, false, row.bytes / sizeof(double),
             std::clamp<std::size_t>(bytes_per_sample / row.bytes, 10, 200)};
  buffers data{plan.count, {}, {}, {}};
  data.in.resize(plan.count * (gives_to_each(plan.what) ? world.size() : 1));
  if (!is_in_place(plan.what))
    data.out.resize(plan.count * (takes_from_each(plan.what) ? world.size() : 1));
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
  std::array<std::vector<double>, 2> samples;
  for (int turn = 0; turn < 2 * rounds; ++turn) {
    int which = (turn + turn / 2) % 2;
    samples[which].push_back(libraries[which].seconds_per_call(plan));
  }
  return {median(samples[0]), median(samples[1])};
}

} // namespace

void* find_in_system_nccl(const char* name) {
  static void* const library = dlopen("libnccl.so.2", RTLD_NOW | RTLD_LOCAL);
  void* function = library == nullptr ? nullptr : dlsym(library, name);
  if (function == nullptr)
    throw std::runtime_error{fmt::format("libnccl.so.2 is missing, or has no {}", name)};
  return function;
}

void compare_on_gpus(const actors::options& options, int rounds, nccl_finder find,
                     std::vector<point>& points) {
  actors::run(options, [&](actors::rank_context& self) {
    // A checked call goes first, to name what plain NCCL would only fail or hang on.
    actors::buffer first = self.device().scalar(0.0);
    self.world().async().all_reduce(first.device<double>(), actors::sum).wait();
    plain_nccl plain{self.world(), find};
    for (point& row : points) {
      std::vector<double> seconds = time_point(self, plain, row, rounds);
      if (self.world().rank() == 0) {
        row.ratio = seconds[1] / seconds[0];
        row.seconds = std::move(seconds);
      }
    }
  });
}

} // namespace bench
