// Structs of strings and containers travel without annotation, and a class with one function.

#include <actors/actors.hpp>

#include <cstdio>
#include <map>

struct visit {
  std::int64_t vertex;
  std::string path;
};

class route {
public:
  void add(visit next) { stops_.push_back(std::move(next)); }
  std::size_t length() const { return stops_.size(); }

private:
  friend auto actors_fields(route& self) { return std::tie(self.name_, self.stops_); }

  std::string name_;
  std::vector<visit> stops_;
};

int main() {
  actors::options options;
  options.ranks = 2;
  actors::run(options, [](actors::rank_context& self) {
    actors::communicator& world = self.world();
    std::map<std::string, std::vector<visit>> plan;
    if (world.rank() == 0) {
      world.send_value(visit{7, "start"}, /*to=*/1);
    } else if (world.rank() == 1) {
      plan["first"].push_back(world.recv_value<visit>(/*from=*/0));
    }
    plan = world.broadcast_value(plan, /*root=*/1);

    route found;
    found.add(plan.at("first").front());
    actors::result<visit> more = world.async().recv_value<visit>(/*from=*/0);
    world.barrier();
    if (!more.cancel())
      found.add(more.get());

    std::vector<route> all = world.gather_value(found, /*root=*/0);
    if (world.rank() == 0)
      std::printf("%zu routes of %zu stop\n", all.size(), all.back().length());
  });
}
