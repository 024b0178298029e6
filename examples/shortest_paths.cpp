// Shortest paths by messages. Each rank owns some vertices, and tells the owners of their
// neighbours whenever it finds a shorter way.

#include <actors/actors.hpp>

#include <cstdio>
#include <map>

namespace {

struct visit {
  int vertex;
  int distance;
};

constexpr int vertices = 10'000;

/// The edges from `vertex`, each as where it leads and how long it is.
std::vector<visit> edges_from(int vertex) {
  return {{(vertex + 1) % vertices, 5}, {(3 * vertex + 1) % vertices, 1 + vertex % 9}};
}

} // namespace

int main() {
  actors::run({}, [](actors::rank_context& self) {
    actors::communicator& world = self.world();
    auto owner = [&](int vertex) { return vertex % world.size(); };
    std::map<int, int> distance;

    actors::inbox<visit, int> inbox{world, "search"};
    inbox.on([&](visit found) {
      if (distance.contains(found.vertex) && distance[found.vertex] <= found.distance)
        return;
      distance[found.vertex] = found.distance;
      for (auto [next, length] : edges_from(found.vertex))
        inbox.send(owner(next), visit{next, found.distance + length});
    });
    inbox.on([&](int vertex) { return distance.at(vertex); });

    if (world.rank() == 0)
      inbox.send(owner(0), visit{0, 0});
    inbox.until_quiet();

    if (world.rank() == 0)
      std::printf("vertex 9999 is %d away\n", inbox.ask<int>(owner(9999), 9999).get());
    inbox.until_quiet();
  });
}
