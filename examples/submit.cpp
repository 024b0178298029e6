// A plain C++ program keeps a group of ranks, each with its share of the data, and gives it work.

#include <actors/actors.hpp>

#include <cstdio>
#include <numeric>
#include <vector>

struct shard {
  std::vector<double> values;
};

int main() {
  actors::options options;
  options.ranks = 4;
  actors::group group{options};

  std::future<void> loaded = group.submit([](actors::rank_context& self) {
    self.state<shard>().values.assign(1000, self.world().rank());
  });
  std::future<std::vector<double>> totals = group.submit([](actors::rank_context& self) {
    const std::vector<double>& values = self.state<shard>().values;
    return self.world().all_reduce_value(std::reduce(values.begin(), values.end()), actors::sum);
  });

  loaded.get();
  std::printf("the total is %g\n", totals.get().front());
}
