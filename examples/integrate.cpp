// Each rank integrates part of 4 / (1 + x^2), and one all_reduce gives all of them pi.

#include <actors/actors.hpp>

#include <cstdio>
#include <vector>

int main() {
  std::vector<double> results = actors::run({}, [](actors::rank_context& self) {
    constexpr int strips = 1'000'000;
    actors::communicator& world = self.world();
    double area = 0;
    for (int strip = world.rank(); strip < strips; strip += world.size()) {
      double x = (strip + 0.5) / strips;
      area += 4 / (1 + x * x) / strips;
    }
    return world.all_reduce_value(area, actors::sum, "area");
  });
  std::printf("pi is about %.9f\n", results.front());
}
