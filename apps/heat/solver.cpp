#include "solver.hpp"

#include "wavefront.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace heat {

namespace {

block block_of(const actors::sharded_array& cells, std::size_t depth) {
  auto along = [&](std::size_t axis) {
    return extent{.total = cells.shape()[axis],
                  .first = cells.origin()[axis],
                  .length = cells.local().shape()[axis],
                  .halo = cells.grid().axes()[axis].size > 1 ? depth : 1};
  };
  return {along(0), along(1)};
}

actors::halo_array with_halo(const actors::sharded_array& cells, const block& own) {
  bool is_deep = std::min(own.rows.halo, own.columns.halo) > 1;
  return {cells,
          {own.rows.halo, own.columns.halo},
          is_deep ? actors::halo_reach::corners : actors::halo_reach::faces};
}

actors::buffer on_host(actors::device_context& device, const actors::buffer& data) {
  return data.memory() == actors::memory_kind::device
             ? device.clone(data, actors::memory_kind::host)
             : data;
}

} // namespace

actors::sharded_array make_field(actors::device_context& device, const actors::communicator& ranks,
                                 grid_size size) {
  grid_size arranged = arrange_ranks(size, ranks.size());
  actors::mesh grid{
      ranks,
      {{"y", static_cast<int>(arranged.height)}, {"x", static_cast<int>(arranged.width)}},
      "grid"};
  return {
      device, grid, actors::element_kind::f64, {size.height, size.width}, {.split = {"y", "x"}}};
}

void draw(pattern shown, const actors::sharded_array& cells) {
  actors::buffer drawn = on_host(cells.device(), cells.local());
  block own = block_of(cells, 1);
  own.draw(shown, drawn.host<double>().data(), own.columns.length);
  cells.device().copy(drawn, cells.local());
}

solver::solver(const actors::sharded_array& initial, double rate, halo_policy policy)
    : device_(initial.device()), ranks_(initial.grid().all()),
      block_(block_of(initial, policy.depth)), rate_(rate), policy_(policy),
      now_(with_halo(initial, block_)), next_(with_halo(initial, block_)) {
#ifdef HEAT_HAS_GPU_KERNEL
  if (device_.kind() == actors::device_kind::cuda)
    load_gpu_kernel(device_.index());
#else
  if (device_.kind() == actors::device_kind::cuda)
    throw std::runtime_error{"this build has no CUDA kernel, which needs nvcc"};
#endif
}

void solver::diffuse(const tile& part) const {
  const actors::buffer& from = now_.padded();
  const actors::buffer& to = next_.padded();
  if (part.rows == 0 || part.columns == 0)
    return;
#ifdef HEAT_HAS_GPU_KERNEL
  if (to.memory() == actors::memory_kind::device) {
    diffuse_on_gpu(from.device<double>().data(), to.device<double>().data(), part, rate_,
                   device_.index(), to.stream());
    return;
  }
#endif
  diffuse_on_cpu(from.host<double>().data(), to.host<double>().data(), part, rate_);
}

void solver::exchange_and_compute(std::size_t margin) {
  now_.start();
  diffuse(block_.interior());
  now_.finish();
  for (const tile& part : block_.rim(margin))
    diffuse(part);
}

// Each step spoils one more line of the halo, from the outside in.
void solver::use_up_halo(std::size_t steps) {
  if (now_.padded().memory() == actors::memory_kind::device) {
    for (; steps > 0; std::swap(now_, next_))
      diffuse(block_.grown(--steps));
  } else if (steps > 0) {
    diffuse_in_one_pass(now_.padded().host<double>().data(), next_.padded().host<double>().data(),
                        block_, steps, rate_);
    if (steps % 2 != 0)
      std::swap(now_, next_);
  }
}

void solver::advance(std::uint64_t steps) {
  while (steps > 0) {
    std::size_t depth = std::min(policy_.depth, steps);
    steps -= depth;
    if (policy_.timing == halo_timing::before) {
      now_.exchange();
    } else {
      exchange_and_compute(--depth);
      std::swap(now_, next_);
    }
    use_up_halo(depth);
  }
  device_.synchronize();
}

field_summary solver::summarize() {
  now_.exchange();
  diffuse(block_.whole());
  actors::buffer now = on_host(device_, now_.padded());
  actors::buffer next = on_host(device_, next_.padded());
  const double* cells = now.host<double>().data();
  const double* later = next.host<double>().data();
  tile all = block_.whole();
  std::array<double, 2> largest{};
  auto& [residual, peak] = largest;
  for (std::size_t row = 0; row < all.rows; ++row) {
    for (std::size_t column = 0; column < all.columns; ++column) {
      std::size_t cell = all.first + row * all.pitch + column;
      residual = std::max(residual, std::abs(later[cell] - cells[cell]));
      peak = std::max(peak, cells[cell]);
    }
  }
  ranks_.all_reduce(largest, actors::max, "residual and peak");
  return {ranks_.all_reduce_value(block_.checksum(cells + all.first, all.pitch), actors::sum,
                                  "checksum"),
          residual, peak};
}

} // namespace heat
