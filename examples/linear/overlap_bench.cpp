// Times the layers against the same products with the whole transfer before or after them, and
// prints the share of the transfer's time that each hides. scripts/bench-overlap runs it over a
// slow link. Usage: overlap_bench BATCH FEATURES HIDDEN

#include "layers.hpp"

#include <actors/actors.hpp>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdio>
#include <cstring>

using actors::buffer;

namespace {

constexpr int rounds = 7;
constexpr std::size_t chunks = 8;

using form = std::function<void()>;

/// The median milliseconds that the slowest rank takes for each form. They run in turn.
std::vector<double> time_forms(actors::rank_context& self, const std::vector<form>& forms) {
  using clock = std::chrono::steady_clock;
  std::vector<std::vector<double>> times(forms.size());
  for (int round = -1; round < rounds; ++round) {
    for (std::size_t index = 0; index < forms.size(); ++index) {
      self.world().barrier();
      clock::time_point start = clock::now();
      forms[index]();
      self.device().synchronize();
      double taken = std::chrono::duration<double, std::milli>{clock::now() - start}.count();
      if (round >= 0)
        times[index].push_back(self.world().all_reduce_value(taken, actors::max));
    }
  }
  std::vector<double> medians;
  for (std::vector<double>& each : times) {
    std::ranges::sort(each);
    medians.push_back(each[rounds / 2]);
  }
  return medians;
}

void measure(actors::rank_context& self, std::size_t batch, std::size_t features,
             std::size_t hidden) {
  actors::device_context& device = self.device();
  actors::communicator& world = self.world();
  linear_layers layers{device, world};
  std::vector<std::size_t> sizes = layers.rows_of(batch);
  std::size_t share = layers.rows_of(hidden)[world.rank()];
  buffer mine = device.full({sizes[world.rank()], features}, 1.0F);
  buffer all = device.full({batch, features}, 1.0F);
  buffer up = device.full({features, share}, 1.0F);
  buffer columns = device.full({batch, share}, 1.0F);
  buffer down = device.full({share, features}, 1.0F);
  for (std::size_t& size : sizes)
    size *= features;

  auto compare = [&](const char* name, const form& transfer, const form& product,
                     const form& overlapped) {
    auto both = [&] {
      transfer();
      product();
    };
    std::vector<double> times = time_forms(self, {transfer, product, both, overlapped});
    if (world.rank() == 0)
      std::printf("%-12s%10.1f%10.1f%10.1f%12.1f%7.0f%%\n", name, times[0], times[1], times[2],
                  times[3], 100 * (times[2] - times[3]) / times[0]);
  };
  if (world.rank() == 0)
    std::printf("%-12s%10s%10s%10s%12s%8s\n", "ms", "transfer", "product", "in turn", "overlapped",
                "hidden");
  for (auto route : {actors::gather_route::ring, actors::gather_route::broadcasts})
    compare(
        route == actors::gather_route::ring ? "ring" : "broadcasts",
        [&] { world.all_gather_v(mine.as<float>(), all.as<float>(), sizes); },
        [&] { layers.multiply(all, up, columns, device.stream()); },
        [&] { layers.column_parallel(mine, all, up, columns, route); });
  compare(
      "all-reduce", [&] { world.all_reduce(all.as<float>(), actors::sum); },
      [&] { layers.multiply(columns, down, all, device.stream()); },
      [&] { layers.row_parallel(columns, down, all, (batch + chunks - 1) / chunks); });
}

} // namespace

int main(int argc, char** argv) {
  auto size = [&](int index) {
    int value = 0;
    const char* end = argv[index] + std::strlen(argv[index]);
    return std::from_chars(argv[index], end, value).ptr == end ? value : 0;
  };
  if (argc != 4 || std::min({size(1), size(2), size(3)}) <= 0) {
    std::fputs("usage: overlap_bench BATCH FEATURES HIDDEN, each above 0\n", stderr);
    return 2;
  }
  actors::run({}, [&](actors::rank_context& self) { measure(self, size(1), size(2), size(3)); });
}
