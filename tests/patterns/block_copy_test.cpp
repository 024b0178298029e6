#include "patterns/sides.hpp"

#include <random>

namespace block_copy_tests {
namespace {

using namespace support;
using namespace actors;

TEST_CASE("a copied block lands in its place and leaves the rest alone") {
  run_on_each_side({1}, [](communicator&, device_context& device) {
    std::mt19937 random{5};
    for (int trial = 0; trial < 200; ++trial) {
      std::size_t axes = trial % 5;
      buffer_shape extent, from_origin, to_origin, from_shape, to_shape;
      for (std::size_t axis = 0; axis < axes; ++axis) {
        extent.push_back(1 + random() % 3);
        from_origin.push_back(random() % 3 / 2);
        to_origin.push_back(random() % 3 / 2);
        from_shape.push_back(from_origin.back() + extent.back() + random() % 3 / 2);
        to_shape.push_back(to_origin.back() + extent.back() + random() % 3 / 2);
      }
      buffer from = device.allocate<int>(from_shape);
      device.copy(device.from_host(counting(from.size(), 0)), from);
      buffer to = device.full(to_shape, -1);
      device.copy_block(from, from_origin, to, to_origin, extent);

      std::vector<int> expected(to.size());
      for (std::size_t number = 0; number < expected.size(); ++number) {
        buffer_shape index = index_of(number, to_shape);
        std::size_t source = 0;
        bool is_inside = true;
        for (std::size_t axis = 0; axis < axes; ++axis) {
          is_inside &= index[axis] - to_origin[axis] < extent[axis];
          source = source * from_shape[axis] + index[axis] - to_origin[axis] + from_origin[axis];
        }
        expected[number] = is_inside ? static_cast<int>(source) : -1;
      }
      CHECK(device.to_host<int>(to) == expected);
    }
  });
}

TEST_CASE("a block that is out of bounds, of another type or over itself is refused") {
  run_on_cpu(1, [](communicator&, device_context& device) {
    buffer grid = device.full({3, 4}, 0);
    auto refusal = [&](const buffer& to, const buffer_shape& origin) {
      return text(refusal_of([&] { device.copy_block(grid, {0, 0}, to, origin, {2, 2}); }));
    };
    CHECK(refusal(grid, {2, 2}) == holds("has no block of [2, 2] from [2, 2]"));
    CHECK(refusal(grid, {0}) == holds("has no block"));
    CHECK(refusal(grid, {1, 1}) == holds("overlap"));
    CHECK(refusal(grid, {1, 2}) == "no usage_error");
    CHECK(refusal(device.full({3, 4}, 0.0), {0, 0}) == holds("i32[3, 4] in host memory to f64"));
  });
}

} // namespace
} // namespace block_copy_tests
