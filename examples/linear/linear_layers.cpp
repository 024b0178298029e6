// A column-parallel and a row-parallel linear layer, checked against the unsharded product.

#include "layers.hpp"

#include <actors/actors.hpp>

#include <algorithm>
#include <cstdio>
#include <random>

using actors::buffer;
using actors::replicated;

namespace {

constexpr std::size_t batch = 37;
constexpr std::size_t features = 20;
constexpr std::size_t hidden = 45;

/// Small whole numbers, so that the sums are exact in any order.
buffer random_matrix(actors::device_context& device, std::size_t rows, std::size_t columns) {
  buffer matrix = device.allocate<float>({rows, columns}, actors::memory_kind::host);
  std::minstd_rand random{rows};
  std::ranges::generate(matrix.host<float>(), [&] { return static_cast<float>(random() % 9) - 4; });
  return matrix;
}

void run_layers(actors::rank_context& self) {
  actors::device_context& device = self.device();
  linear_layers layers{device, self.world()};
  buffer x = random_matrix(device, batch, features);
  buffer up = random_matrix(device, features, hidden);
  buffer down = random_matrix(device, hidden, features);

  buffer between = device.allocate<float>({batch, hidden});
  buffer expected = device.allocate<float>({batch, features});
  layers.multiply(device.clone(x), device.clone(up), between, device.stream());
  layers.multiply(between, device.clone(down), expected, device.stream());
  auto check = [&](const char* form, const buffer& result) {
    if (device.to_host<float>(result) != device.to_host<float>(expected))
      throw std::runtime_error{std::string{form} + " gives a wrong product"};
    if (self.world().rank() == 0)
      std::printf("%s: equal to the unsharded product\n", form);
  };

  actors::mesh grid{self.world(), {{"model"}}};
  auto shard = [&](const buffer& whole, const actors::array_layout& layout) {
    actors::sharded_array array{device, grid, whole.type(), whole.shape(), layout};
    array.scatter(whole, /*root=*/0);
    return array;
  };
  actors::sharded_array x_rows = shard(x, {.split = {"model", replicated}});
  buffer up_columns = shard(up, {.split = {replicated, "model"}}).local();
  buffer down_rows = shard(down, {.split = {"model", replicated}}).local();
  buffer columns = device.allocate<float>({batch, up_columns.shape()[1]});

  // Plainly: gather, multiply twice, and add up the ranks' terms.
  actors::sharded_array terms{device,
                              grid,
                              actors::element_kind::f32,
                              {batch, features},
                              {.split = {replicated, replicated}, .partial = {"model"}}};
  buffer all = x_rows.reshard({.split = {replicated, replicated}}).local();
  layers.multiply(all, up_columns, columns, device.stream());
  layers.multiply(columns, down_rows, terms.local(), device.stream());
  check("resharding", terms.reshard({.split = {replicated, replicated}}).local());

  for (auto route : {actors::gather_route::broadcasts, actors::gather_route::ring}) {
    buffer streamed = device.full(columns.shape(), 0.0F);
    buffer out = device.full({batch, features}, 0.0F);
    layers.column_parallel(x_rows.local(), device.full(x.shape(), 0.0F), up_columns, streamed,
                           route);
    layers.row_parallel(streamed, down_rows, out, /*chunk_rows=*/8);
    check(route == actors::gather_route::ring ? "a ring" : "broadcasts", out);
  }
}

} // namespace

int main() {
  actors::run({}, run_layers);
}
