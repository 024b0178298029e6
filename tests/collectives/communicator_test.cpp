#include "support/jobs.hpp"

namespace communicators {
namespace {

using namespace support;

TEST_CASE("split orders members by key and then by rank") {
  run_everywhere({7}, [](actors::communicator& world) {
    int me = world.rank();
    actors::communicator half = world.split(me % 2, me < 4 ? 1 : 0, "half");
    ranks expected = me % 2 == 0 ? ranks{4, 6, 0, 2} : ranks{5, 1, 3};
    CHECK(half.all_gather_value(me) == expected);
    CHECK(half.world_rank(half.rank()) == me);
    CHECK(half.local_rank() == (is_one_host() ? half.rank() : half.split_by_host().rank()));
    CHECK(half.name() == (me % 2 == 0 ? "half[0]" : "half[1]"));

    actors::communicator pair = half.split(half.rank() / 2, 0);
    CHECK(pair.all_reduce_value(me, actors::min) == std::array{0, 1, 0, 3, 4, 1, 4}[me]);
  });
}

TEST_CASE("a rank with no colour gets a communicator with no ranks") {
  run_everywhere({4}, [](actors::communicator& world) {
    actors::communicator rest = world.split(world.rank() == 0 ? actors::no_color : 5, 0);
    CHECK(static_cast<bool>(rest) == (world.rank() != 0));
    CHECK(rest.size() == (world.rank() == 0 ? 0 : 3));
    if (rest)
      CHECK(rest.all_reduce_value(world.rank(), actors::sum) == 6);
  });
}

TEST_CASE("a duplicate has a sequence of its own, and a copy of a handle has not") {
  run_everywhere({3}, [](actors::communicator& world) {
    actors::result<actors::communicator> coming = world.async().duplicate();
    actors::communicator host = world.split_by_host("host");
    actors::communicator twin = coming.get();
    CHECK(host.size() == (is_one_host() ? 3 : world.rank() == 0 ? 1 : 2));
    CHECK(twin.name() == "world/duplicate1");

    actors::communicator same = world;
    bool is_first = world.rank() == 0;
    actors::result<int> a =
        (is_first ? world : twin).async().all_reduce_value(is_first ? 1 : 10, actors::sum);
    actors::result<int> b =
        (is_first ? twin : same).async().all_reduce_value(is_first ? 10 : 1, actors::sum);
    CHECK(a.get() == (is_first ? 3 : 30));
    CHECK(b.get() == (is_first ? 30 : 3));
  });
}

TEST_CASE("making a communicator is a checked call") {
  each_job({3}, [](const actors::options& options) {
    actors::group_error error = verdict_of(options, [](actors::communicator& world) {
      actors::communicator made = world.rank() == 1 ? world.duplicate() : world.split(0, 0);
    });
    CHECK(error.kind() == actors::fault::mismatch);
    CHECK(error.suspects() == ranks{1});
  });
}

TEST_CASE("a rank that drops a communicator while others call on it has departed") {
  each_job({3}, [](const actors::options& options) {
    actors::group_error error = verdict_of(options, [](actors::communicator& world) {
      if (actors::communicator twin = world.duplicate("twin"); world.rank() != 2)
        twin.barrier();
      world.barrier();
    });
    CHECK(error.kind() == actors::fault::departed);
    CHECK(error.suspects() == ranks{2});
    CHECK(text(error.what()) == holds("rank 2 departed before call 1 on communicator \"twin\""));
  });
}

} // namespace
} // namespace communicators
