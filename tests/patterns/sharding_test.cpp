#include "patterns/reshard_plan.hpp"
#include "patterns/sides.hpp"

namespace sharding_tests {
namespace {

using namespace support;
using namespace actors;

/// Every layout of an array of `dimensions` axes on `grid`.
std::vector<array_layout> all_layouts(const mesh& grid, std::size_t dimensions) {
  std::vector<array_layout> layouts{{std::vector<std::string>(dimensions)}};
  for (const mesh_axis& axis : grid.axes()) {
    for (const array_layout& base : std::vector{layouts}) {
      layouts.emplace_back(base).partial.push_back(axis.name);
      for (std::size_t cut = 0; cut < dimensions; ++cut)
        if (base.split[cut].empty())
          layouts.emplace_back(base).split[cut] = axis.name;
    }
  }
  return layouts;
}

/// What this rank's block holds if the whole array counts from 1.
std::vector<int> counting_block(const sharded_array& array) {
  std::vector<int> values(array.local().size());
  for (std::size_t number = 0; number < values.size(); ++number) {
    buffer_shape index = index_of(number, array.local().shape());
    std::size_t place = 0;
    for (std::size_t axis = 0; axis < index.size(); ++axis)
      place = place * array.shape()[axis] + array.origin()[axis] + index[axis];
    values[number] = static_cast<int>(place) + 1;
  }
  return values;
}

/// An array that counts from 1. Every rank holds a part of each sum.
sharded_array counting_array(device_context& device, const mesh& grid, const buffer_shape& shape,
                             const array_layout& layout) {
  sharded_array array{device, grid, element_kind::i32, shape, layout};
  std::vector<int> values = counting_block(array);
  for (const std::string& axis : layout.partial) {
    const communicator& line = grid.along(axis);
    for (int& value : values)
      value = line.rank() == 0 ? value * (2 - line.size()) + 5 * (line.size() - 1) : value - 5;
  }
  device.copy(buffer::view(std::span{values}), array.local());
  return array;
}

void check_counts(const sharded_array& array) {
  std::vector<int> values = array.device().to_host<int>(array.local());
  for (const std::string& axis : array.layout().partial)
    array.grid().along(axis).all_reduce(values, sum);
  CHECK(values == counting_block(array));
}

/// Reshards between every `stride`-th pair of layouts.
void check_reshards(device_context& device, const mesh& grid, const buffer_shape& shape,
                    std::size_t stride) {
  std::vector<array_layout> layouts = all_layouts(grid, shape.size());
  for (std::size_t pair = 0; pair < layouts.size() * layouts.size(); pair += stride) {
    std::size_t from = pair / layouts.size();
    std::size_t to = pair % layouts.size();
    with_note("from layout " + std::to_string(from) + " to " + std::to_string(to), [&] {
      check_counts(counting_array(device, grid, shape, layouts[from]).reshard(layouts[to]));
    });
  }
}

TEST_CASE("an array keeps its values between any two layouts") {
  run_on_cpu(6, [](communicator& world, device_context& device) {
    mesh grid{world, {{"y", 2}, {"x", 3}}};
    for (const buffer_shape& shape : {buffer_shape{5, 7}, {2, 1}, {0, 3}, {4}, {}})
      check_reshards(device, grid, shape, 1);
    check_reshards(device, {world, {{"y", 1}, {"x", 6}}}, {4, 7}, 1);
  });
  run_on_cpu(8, [](communicator& world, device_context& device) {
    check_reshards(device, {world, {{"z"}, {"y"}, {"x"}}}, {3, 2, 5}, 7);
  });
}

TEST_CASE("resharding works on each transport and on GPUs") {
  run_on_each_side({4}, [](communicator& world, device_context& device) {
    mesh grid{world, {{"y"}, {"x"}}};
    check_reshards(device, grid, {3, 5}, 3);
    check_reshards(device, grid, {1, 3}, 11);
  });
}

TEST_CASE("an array that is scattered in any layout is gathered as it was") {
  run_on_each_side({1, 6}, [](communicator& world, device_context& device) {
    mesh grid{world, {{"y"}, {"x"}}};
    std::vector<int> whole = counting(10, 1);
    int root = world.size() - 1;
    for (const array_layout& layout : all_layouts(grid, 2)) {
      sharded_array array{device, grid, element_kind::i32, {2, 5}, layout};
      array.scatter(world.rank() == root ? buffer::view(std::span{whole}) : buffer{}, root);
      check_counts(array);
      buffer back = array.gather(root / 2);
      CHECK(device.to_host<int>(back) == (world.rank() == root / 2 ? whole : std::vector<int>{}));
    }
  });
}

TEST_CASE("each change of layout takes its cheapest collectives") {
  using namespace patterns;
  using enum reshard_method;
  auto takes = [](const roles& from, const roles& to, const std::vector<reshard_method>& methods) {
    return std::ranges::equal(plan_reshard(from, to, 2), methods, {}, &reshard_step::method);
  };
  CHECK(takes({holds_copies}, {0}, {local}));
  CHECK(takes({0}, {holds_terms}, {local}));
  CHECK(takes({0}, {holds_copies}, {all_gather}));
  CHECK(takes({0}, {1}, {all_to_all}));
  CHECK(takes({holds_terms}, {1}, {reduce_scatter}));
  CHECK(takes({holds_terms}, {holds_copies}, {all_reduce}));
  CHECK(takes({0, 1}, {1, 0}, {all_to_all}));
  CHECK(takes({0, 1}, {holds_copies, holds_copies}, {all_gather, all_gather}));
  CHECK(takes({holds_terms, holds_copies}, {holds_copies, 0}, {local, all_reduce}));
  CHECK(takes({holds_terms, 0}, {holds_copies, holds_copies}, {all_reduce, all_gather}));
  CHECK(takes({holds_terms, holds_terms}, {holds_copies, 0}, {reduce_scatter, all_reduce}));
}

TEST_CASE("a rank with another shape or layout is the suspect, though its counts agree") {
  auto verdict = [](const buffer_shape& shape, const array_layout& to) {
    return verdict_in([&] {
      run_on_cpu(4, [&](communicator& world, device_context& device) {
        bool is_odd = world.rank() == 2;
        sharded_array array{device,
                            {world, {{"y"}, {"x"}}},
                            element_kind::f32,
                            is_odd ? shape : buffer_shape{4, 6},
                            {{"y", "x"}}};
        (void)array.reshard(is_odd ? to : array_layout{{"y", replicated}});
      });
    });
  };
  group_error shape = verdict({6, 4}, {{"y", replicated}});
  CHECK(shape.suspects() == ranks{2});
  CHECK(text(shape.what()) == holds("they differ in: shape"));
  group_error layout = verdict({4, 6}, {{replicated, "x"}});
  CHECK(layout.suspects() == ranks{2});
  CHECK(text(layout.what()) == holds("new layout=[*, x]"));
}

TEST_CASE("a layout or a host array that does not fit is refused with the cause") {
  run_on_cpu(1, [](communicator& world, device_context& device) {
    sharded_array array{device, {world, {{"x"}}}, element_kind::i32, {2, 3}, {{"x", replicated}}};
    auto refusal = [&](const array_layout& to) {
      return text(refusal_of([&] { (void)array.reshard(to); }));
    };
    CHECK(refusal({{"x"}}) == holds("is for an array of 1 axes, not of 2"));
    CHECK(refusal({{"x", "y"}}) == holds("no axis \"y\""));
    CHECK(refusal({{"x", replicated}, {"x"}}) == holds("uses the mesh axis \"x\" twice"));
    CHECK(refusal_of([&] { array.scatter(device.full({3, 2}, 0), 0); }) ==
          "cannot scatter i32[3, 2] into a sharded i32[2, 3]");
    CHECK(text(refusal_of([&] { array.gather(1); })) == holds("root 1 is out of range"));
  });
}

} // namespace
} // namespace sharding_tests
