#include "support/jobs.hpp"

namespace mesh_tests {
namespace {

using namespace support;
using namespace actors;

ranks sizes_of(const mesh& grid) {
  ranks sizes(grid.axes().size());
  std::ranges::transform(grid.axes(), sizes.begin(), &mesh_axis::size);
  return sizes;
}

TEST_CASE("a mesh has a communicator for each axis, and neighbours that wrap or end") {
  run_everywhere({6}, [](communicator& world) {
    mesh grid{world, {{"y", 2}, {"x", 0, mesh_ends::wrapped}}};
    int y = world.rank() / 3;
    int x = world.rank() % 3;
    CHECK(grid.coordinates_of(world.rank()) == ranks{y, x});
    CHECK(grid.along("x").all_gather_value(world.rank()) == ranks{3 * y, 3 * y + 1, 3 * y + 2});
    CHECK(grid.along("y").all_gather_value(world.rank()) == ranks{x, x + 3});
    CHECK(grid.neighbor("x", 1) == 3 * y + (x + 1) % 3);
    CHECK(grid.neighbor("x", -7) == 3 * y + (x + 2) % 3);
    CHECK(grid.neighbor("y", 1) == (y == 0 ? x + 3 : no_rank));
    CHECK(grid.neighbor("y", -1) == (y == 1 ? x : no_rank));
    CHECK(grid.neighbor("y", std::numeric_limits<int>::max()) == no_rank);
  });
}

TEST_CASE("axes without a size share the ranks evenly") {
  run_world(job_of(12), [](communicator& world) {
    CHECK(sizes_of({world, {{"a"}, {"b"}}}) == ranks{4, 3});
    CHECK(sizes_of({world, {{"a"}, {"b"}, {"c"}}}) == ranks{3, 2, 2});
    CHECK(sizes_of({world, {{"a"}, {"b", 4}, {"c"}}}) == ranks{3, 4, 1});
  });
}

TEST_CASE("a mesh that cannot be is refused with the cause") {
  run_world(job_of(4), [](communicator& world) {
    auto refusal = [&](const std::vector<mesh_axis>& axes) {
      return text(refusal_of([&] { mesh{world, axes}.along("z"); }));
    };
    CHECK(refusal({}) == holds("needs an axis"));
    CHECK(refusal({{""}}) == holds("needs a name"));
    CHECK(refusal({{"x"}, {"x"}}) == holds("two axes named \"x\""));
    CHECK(refusal({{"x", -4}}) == holds("negative"));
    CHECK(refusal({{"x", 3}, {"y"}}) == holds("4 ranks do not make a mesh of x 3, y 0"));
    CHECK(refusal({{"x", 2}}) == holds("do not make"));
    CHECK(refusal({{"x"}}) == holds("the mesh of x 4 has no axis \"z\""));
  });
}

TEST_CASE("a rank that asks for another mesh is the suspect") {
  group_error error = verdict_of(job_of(4), [](communicator& world) {
    mesh grid{world, {{"y", world.rank() == 3 ? 4 : 2}, {"x"}}};
  });
  CHECK(error.suspects() == ranks{3});
  CHECK(text(error.what()) == holds("{mesh=y 4, x 1}"));
}

} // namespace
} // namespace mesh_tests
