#include "contender.hpp"
#include "loop.hpp"

#include <actors/actors.hpp>

#include <filesystem>
#include <numeric>
#include <random>

namespace bench {

namespace {

class actors_library {
public:
  actors_library(actors::rank_context& self, memory_source memory)
      : self_(self), world_(self.world()), memory_(memory) {}

  int rank() const { return world_.rank(); }
  int size() const { return world_.size(); }
  void barrier() const { world_.barrier(); }

  storage allocate(std::size_t count) const {
    if (memory_ == memory_source::heap)
      return on_heap(count);
    auto whole = std::make_shared<actors::buffer>(
        self_.device().allocate<double>({count}, actors::memory_kind::host));
    return {whole, whole->host<double>().data()};
  }

  void call(operation what, buffers& data, int root) const {
    switch (what) {
    case operation::barrier:
      return world_.barrier();
    case operation::broadcast:
      return world_.broadcast(data.in, root);
    case operation::reduce:
      return world_.reduce(data.in, data.out, actors::sum, root);
    case operation::all_reduce:
      return world_.all_reduce(data.in, actors::sum);
    case operation::all_gather:
      return world_.all_gather(data.in, data.out);
    case operation::reduce_scatter:
      return world_.reduce_scatter(data.in, data.out, actors::sum);
    case operation::gather:
      return world_.gather(data.in, data.out, root);
    case operation::scatter:
      return world_.scatter(data.in, data.out, root);
    case operation::all_to_all:
      return world_.all_to_all(data.in, data.out);
    case operation::exchange:
      data.parcels = world_.exchange(std::move(data.parcels));
      return;
    case operation::scan:
      return world_.scan(data.in, actors::sum);
    case operation::exclusive_scan:
      return world_.exclusive_scan(data.in, actors::sum);
    case operation::ping_pong:
      return ping_pong(data);
    }
  }

private:
  void ping_pong(buffers& data) const {
    int partner = (rank() ^ 1) < size() ? rank() ^ 1 : actors::no_rank;
    if (rank() % 2 == 0)
      world_.send(data.in, partner);
    world_.recv(data.out, partner);
    if (rank() % 2 != 0)
      world_.send(data.in, partner);
  }

  actors::rank_context& self_;
  const actors::communicator& world_;
  memory_source memory_;
};

/// The loop of `measure` for a coroutine rank, which can only be an all_reduce.
actors::task<sample> measure_coroutine(const actors::communicator& world, trial plan) {
  actors::async_communicator calls = world.async();
  std::vector<double> data(plan.count);
  auto repeat = [&](std::uint64_t times) -> actors::task<> {
    for (std::uint64_t call = 0; call < times; ++call) {
      if (plan.touches_data)
        write_all(data, call);
      co_await calls.all_reduce(data, actors::sum);
      if (plan.touches_data)
        read_all(data);
    }
    co_await calls.barrier();
  };
  co_await repeat(plan.calls / 4);
  auto start = std::chrono::steady_clock::now();
  co_await repeat(plan.calls);
  std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

  sample taken{elapsed.count() / static_cast<double>(plan.calls)};
  for (std::size_t index = 0; index < data.size(); ++index)
    data[index] = input_at(world.rank(), index);
  co_await calls.all_reduce(data, actors::sum);
  for (std::size_t index = 0; index < data.size(); ++index)
    taken.is_correct = taken.is_correct && data[index] == sum_at(world.size(), index);
  co_return taken;
}

class actors_contender final : public contender {
public:
  actors_contender(int ranks, actors::transport_kind transport, rank_style style) : style_(style) {
    options_.ranks = ranks;
    options_.transport = transport;
  }

  std::string name() const override {
    if (options_.transport == actors::transport_kind::mailbox)
      return "mailbox";
    return style_ == rank_style::coroutine ? "coroutines" : "actors";
  }

  bool is_mpi() const override { return false; }

  sample run(const trial& plan) override {
    auto blocking = [&](actors::rank_context& self) {
      actors_library library{self, memory_source::heap};
      return measure(library, plan);
    };
    auto coroutine = [&](actors::rank_context& self) {
      return measure_coroutine(self.world(), plan);
    };
    std::vector<sample> samples = style_ == rank_style::coroutine ? actors::run(options_, coroutine)
                                                                  : actors::run(options_, blocking);
    return std::accumulate(samples.begin(), samples.end(), sample{}, slower);
  }

private:
  rank_style style_;
  actors::options options_;
};

} // namespace

std::unique_ptr<contender> start_actors(int ranks, actors::transport_kind transport,
                                        rank_style style) {
  return std::make_unique<actors_contender>(ranks, transport, style);
}

std::unique_ptr<contender> start_actor_processes(int ranks, actors::transport_kind transport,
                                                 placement where, memory_source memory) {
  bool is_mailbox = transport == actors::transport_kind::mailbox;
  auto command = [&](const std::string& socket) {
    std::filesystem::path self = std::filesystem::read_symlink("/proc/self/exe");
    std::vector<std::string> words{self.parent_path() / "actors",
                                   "run",
                                   "-n",
                                   std::to_string(ranks),
                                   "env",
                                   is_mailbox ? "ACTORS_TRANSPORT=mailbox"
                                              : "ACTORS_TRANSPORT=shared"};
    if (where == placement::hosts) {
      std::string script = on_alternate_hosts("ACTORS_PROCESS");
      std::random_device random;
      words.insert(words.end(), {"sh", "-c",
                                 "export ACTORS_ADDRESS=$ADDRESS_A:" +
                                     std::to_string(is_mailbox ? 7001 : 7000) + "; " + script,
                                 "sh"});
      setenv("ACTORS_SECRET", (std::to_string(random()) + "-" + std::to_string(random())).c_str(),
             0);
    }
    words.insert(words.end(), {self, "--worker", socket});
    if (memory == memory_source::shared_buffers)
      words.emplace_back("--shared-buffers");
    return words;
  };
  return start_workers({is_mailbox ? "mailbox" : "actors", false, command}, ranks);
}

void serve_as_worker(const std::string& socket, memory_source memory) {
  actors::options options;
  options.share_buffers = memory == memory_source::shared_buffers;
  actors::run(options, [&](actors::rank_context& self) {
    actors::phase whole_run = self.long_phase();
    actors_library library{self, memory};
    serve_trials(library, socket);
  });
}

} // namespace bench
