#include "patterns/sides.hpp"

namespace halo_tests {
namespace {

using namespace support;
using namespace actors;

struct halo_case {
  std::vector<mesh_axis> axes;
  buffer_shape shape;
  std::vector<std::string> split;
  buffer_shape widths;
};

/// What the padded cell `index` holds after an exchange, if the whole array counts from 1.
int expected_at(const buffer_shape& index, const halo_case& tried, const sharded_array& array,
                halo_reach reach) {
  int outside = 0;
  long place = 0;
  for (std::size_t axis = 0; axis < index.size(); ++axis) {
    auto length = static_cast<long>(tried.shape[axis]);
    auto cell = static_cast<long>(array.origin()[axis] + index[axis] - tried.widths[axis]);
    outside += index[axis] - tried.widths[axis] < array.local().shape()[axis] ? 0 : 1;
    auto over = std::ranges::find(tried.axes, tried.split[axis], &mesh_axis::name);
    if (over != tried.axes.end() && over->ends == mesh_ends::wrapped)
      cell = (cell + 100 * length) % length;
    if (cell < 0 || cell >= length)
      return 0;
    place = place * length + cell;
  }
  bool is_filled = array.local().size() > 0 && (outside < 2 || reach == halo_reach::corners);
  return is_filled ? static_cast<int>(place) + 1 : 0;
}

void check_halo(communicator& world, device_context& device, const halo_case& tried) {
  sharded_array array{device, {world, tried.axes}, element_kind::i32, tried.shape, {tried.split}};
  std::size_t cells = 1;
  for (std::size_t length : tried.shape)
    cells *= length;
  array.scatter(device.from_host(counting(cells, 1), memory_kind::host), 0);

  for (halo_reach reach : {halo_reach::faces, halo_reach::corners}) {
    halo_array blocking{array, tried.widths, reach};
    halo_array split{array, tried.widths, reach};
    blocking.exchange();
    for (int round = 0; round < 2; ++round) {
      split.start();
      split.finish();
    }
    std::vector<int> expected(split.padded().size());
    for (std::size_t number = 0; number < expected.size(); ++number)
      expected[number] = expected_at(index_of(number, split.padded().shape()), tried, array, reach);
    CHECK(device.to_host<int>(blocking.padded()) == expected);
    CHECK(device.to_host<int>(split.padded()) == expected);
    CHECK(device.to_host<int>(split.interior().local()) == device.to_host<int>(array.local()));
  }
}

TEST_CASE("a halo holds the cells around its block, at any width and in 1 to 3 dimensions") {
  constexpr mesh_ends wrapped = mesh_ends::wrapped;
  const std::vector<halo_case> cases{
      {{{"x"}}, {11}, {"x"}, {1}},
      {{{"x"}}, {7}, {"x"}, {4}},
      {{{"x", 0, wrapped}}, {3}, {"x"}, {7}},
      {{{"y"}, {"x"}}, {5, 7}, {"y", "x"}, {1, 1}},
      {{{"y", 0, wrapped}, {"x", 0, wrapped}}, {2, 5}, {"y", "x"}, {2, 3}},
      {{{"y", 0, wrapped}, {"x"}}, {4, 5}, {replicated, "y"}, {1, 2}},
      {{{"z"}, {"y", 0, wrapped}, {"x", 0, wrapped}}, {4, 3, 5}, {"x", "z", "y"}, {1, 2, 1}},
      {{{"y"}, {"x"}}, {3, 4, 2}, {"y", "x", replicated}, {1, 1, 0}},
  };
  run_on_each_side({1, 2, 6}, [&](communicator& world, device_context& device) {
    for (const halo_case& tried : cases)
      with_note("case " + std::to_string(&tried - cases.data()),
                [&] { check_halo(world, device, tried); });
  });
}

TEST_CASE("a rank goes on between start and finish while its neighbour has not started") {
  run_on_cpu(2, [](communicator& world, device_context& device) {
    sharded_array array{device, {world, {{"x"}}}, element_kind::i32, {2}, {{"x"}}};
    array.local().host<int>()[0] = world.rank() + 1;
    halo_array halo{array, {1}};
    if (world.rank() == 0)
      halo.start();
    world.barrier();
    if (world.rank() == 1)
      halo.start();
    CHECK(text(refusal_of([&] { halo.start(); })) == holds("must be finished first"));
    halo.finish();
    CHECK(text(refusal_of([&] { halo.finish(); })) == holds("has been started"));
    CHECK(device.to_host<int>(halo.padded()) ==
          (world.rank() == 0 ? ranks{0, 1, 2} : ranks{1, 2, 0}));
    CHECK(text(refusal_of([&] { halo_array{array, {1, 1}}; })) == holds("as many widths"));
    CHECK(text(refusal_of([&] { halo_array{array, {~std::size_t{0}}}; })) == holds("negative"));
  });
}

TEST_CASE("a rank that asks for another width is the suspect") {
  group_error error = verdict_in([] {
    run_on_cpu(3, [](communicator& world, device_context& device) {
      halo_array halo{{device, {world, {{"x"}}}, element_kind::f64, {9}, {{"x"}}},
                      {world.rank() == 0 ? 2U : 1U}};
    });
  });
  CHECK(error.suspects() == ranks{0});
  CHECK(text(error.what()) == holds("they differ in: widths"));
}

} // namespace
} // namespace halo_tests
