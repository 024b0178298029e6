// A nearest-neighbour service whose points are sharded over its ranks. Under `actors run -n 4` it
// keeps answering after the process that orders its requests has been killed.

#include <actors/caf.hpp>

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/scoped_actor.hpp>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstdio>

struct point {
  double x = 0;
  double y = 0;
};

struct neighbour {
  point at;
  double distance = 0;
};

using neighbours = std::vector<neighbour>;

struct crash {
  bool kills_process = false;
};

#if ACTORS_CAF_1
#include <caf/init_global_meta_objects.hpp>

CAF_BEGIN_TYPE_ID_BLOCK(nearest, caf::first_custom_type_id)
CAF_ADD_TYPE_ID(nearest, (point))
CAF_ADD_TYPE_ID(nearest, (neighbours))
CAF_ADD_TYPE_ID(nearest, (crash))
CAF_END_TYPE_ID_BLOCK(nearest)
#endif

// CAF need not serialise them, since the service itself takes them between its processes.
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(point)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(neighbours)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(crash)

namespace {

neighbours best_of(neighbours some, const neighbours& more) {
  some.insert(some.end(), more.begin(), more.end());
  auto last = some.begin() + std::min<std::ptrdiff_t>(3, std::ssize(some));
  std::ranges::partial_sort(some, last, {}, &neighbour::distance);
  some.erase(last, some.end());
  return some;
}

/// The columns of a grid are dealt out to however many ranks there are.
struct shard {
  actors::task<> start(actors::rank_context& self) {
    for (int x = self.world().rank(); x < 100; x += self.world().size())
      for (int y = 0; y < 100; ++y)
        points.push_back({static_cast<double>(x), static_cast<double>(y)});
    co_return;
  }

  actors::task<neighbours> handle(actors::rank_context& /*self*/, point query) const {
    neighbours all;
    for (point each : points)
      all.push_back({each, std::hypot(each.x - query.x, each.y - query.y)});
    co_return best_of(std::move(all), {});
  }

  static void receive(crash order) {
    if (order.kills_process)
      std::raise(SIGKILL);
    throw std::runtime_error{"it was told to crash"};
  }

  std::vector<point> points;
};

using search = actors::service<shard, actors::reduced<point, best_of>, actors::to_rank<crash>>;

constexpr std::chrono::seconds limit{60};

void print_failure(const caf::error& error) {
  std::optional<actors::service_failure> failure = actors::failure_in(error);
  std::puts(failure ? failure->message.c_str() : to_string(error).c_str());
}

void print_nearest(caf::scoped_actor& client, const search& service, point query) {
  auto print = [](const neighbours& found) {
    for (const neighbour& each : found)
      std::printf("(%g, %g) ", each.at.x, each.at.y);
    std::puts("are the nearest");
  };
  client->request(service.group(), limit, query).receive(print, print_failure);
}

} // namespace

int main() {
#if ACTORS_CAF_1
  caf::init_global_meta_objects<caf::id_block::nearest>();
#endif
  caf::actor_system_config config;
  actors::configure(config);
  caf::actor_system system{config};

  actors::service_options options;
  options.job.join = true;
  options.restarts = 1;
  search service{system, options};
  if (!service.is_local(service.size() - 1))
    return 0; // The system's destructor waits for as long as any process uses the service.

  caf::scoped_actor client{system};
  actors::watch_restarts(service.group(), client);
  print_nearest(client, service, {40.3, 7.1});

  client->request(service.rank(0), limit, crash{!service.is_local(0)})
      .receive([] {}, print_failure);
  client->receive([](const actors::service_restart& news) {
    std::printf("restarted with %zu ranks\n", news.ranks.size());
  });
  print_nearest(client, service, {40.3, 7.1});
}
