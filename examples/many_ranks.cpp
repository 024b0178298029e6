// A coroutine body takes no thread, so one process can hold 10,000 ranks.

#include <actors/actors.hpp>

#include <cstdio>
#include <vector>

int main() {
  actors::options options;
  options.ranks = 10'000;
  std::vector<int> totals =
      actors::run(options, [](actors::rank_context& self) -> actors::task<int> {
        actors::communicator& world = self.world();
        co_return co_await world.async().all_reduce_value(world.rank(), actors::sum);
      });
  std::printf("%zu ranks, whose numbers add up to %d\n", totals.size(), totals.back());
}
