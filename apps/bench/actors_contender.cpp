#include "contender.hpp"
#include "loop.hpp"

#include <actors/actors.hpp>

#include <numeric>

namespace bench {

namespace {

class actors_library {
public:
  explicit actors_library(const actors::communicator& world) : world_(world) {}

  int rank() const { return world_.rank(); }
  int size() const { return world_.size(); }
  void barrier() const { world_.barrier(); }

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

  const actors::communicator& world_;
};

class actors_contender final : public contender {
public:
  actors_contender(int ranks, actors::transport_kind transport) {
    options_.ranks = ranks;
    options_.transport = transport;
  }

  std::string name() const override {
    return options_.transport == actors::transport_kind::mailbox ? "mailbox" : "actors";
  }

  bool is_mpi() const override { return false; }

  sample run(const trial& plan) override {
    std::vector<sample> samples = actors::run(options_, [&](actors::rank_context& self) {
      actors_library library{self.world()};
      return measure(library, plan);
    });
    return std::accumulate(samples.begin(), samples.end(), sample{}, slower);
  }

private:
  actors::options options_;
};

} // namespace

std::unique_ptr<contender> start_actors(int ranks, actors::transport_kind transport) {
  return std::make_unique<actors_contender>(ranks, transport);
}

} // namespace bench
