#include "support/jobs.hpp"
#include "support/program.hpp"

#include <limits>

namespace partitions {
namespace {

using namespace support;
using actors::item_share;
using names = std::vector<std::string>;

TEST_CASE("ranges and round-robin shares hold each item once, also with more ranks than items") {
  for (auto* share_of : {actors::contiguous_share, actors::round_robin_share}) {
    for (int size : {1, 3, 7}) {
      for (std::uint64_t items : {0, 2, 7, 20}) {
        std::vector<int> holders(items);
        for (int rank = 0; rank < size; ++rank) {
          item_share share = share_of(items, rank, size);
          CHECK(share.count - items / size <= 1);
          for (std::uint64_t index = 0; index < share.count; ++index)
            holders.at(share[index]) += 1;
          for (std::uint64_t item = 0; item < items + 10; ++item)
            if (share.contains(item))
              holders.at(item) += 10;
        }
        CHECK(holders == std::vector<int>(items, 11));
      }
    }
  }
}

TEST_CASE("the first ranks take the items that are left over") {
  CHECK(actors::contiguous_share(11, 1, 3) == item_share{4, 4, 1});
  CHECK(actors::contiguous_share(11, 2, 3) == item_share{8, 3, 1});
  CHECK(actors::round_robin_share(11, 2, 3) == item_share{2, 3, 3});
  constexpr std::uint64_t most = std::numeric_limits<std::uint64_t>::max();
  CHECK(actors::contiguous_share(most, 2, 3).contains(most - 1));
  CHECK(refusal_of([] { actors::contiguous_share(5, 3, 3); }) ==
        "there is no share for rank 3 among 3 ranks");
  CHECK(text(refusal_of([] { actors::round_robin_share(5, 0, 0); })) == holds("among 0 ranks"));
}

TEST_CASE("whole files are dealt out by size, and missing ones too") {
  scratch_folder folder;
  names paths{folder.write("a", "12"), folder.write("b", "123456"), folder.write("c", "123"),
              folder.path("missing")};
  run_everywhere({2}, [&](actors::communicator& world) {
    CHECK(actors::file_share(world, paths) ==
          (world.rank() == 0 ? names{paths[1]} : names{paths[0], paths[2], paths[3]}));
    CHECK(actors::file_share(world, {}).empty());
  });
  run_world(job_of(5), [&](actors::communicator& world) {
    CHECK(actors::file_share(world, paths).size() == (world.rank() < 4 ? 1 : 0));
  });
}

TEST_CASE("a rank with another list of files is the suspect") {
  actors::group_error error = verdict_of(job_of(3), [](actors::communicator& world) {
    actors::file_share(world, world.rank() == 1 ? names{"ab", "c"} : names{"a", "bc"});
  });
  CHECK(error.kind() == actors::fault::mismatch);
  CHECK(error.suspects() == ranks{1});
}

TEST_CASE("every rank learns which ranks did not succeed and why, and the job goes on") {
  run_everywhere({6}, [](actors::communicator& world) {
    actors::success_report report = actors::all_succeeded(world, [&] {
      if (world.rank() != 0 && world.rank() != 4)
        throw std::runtime_error{world.rank() == 3 ? "" : "no such file"};
    });
    CHECK_FALSE(report);
    CHECK(report.failures.size() == 4);
    CHECK(report.failures.front() == actors::rank_failure{1, "no such file"});
    CHECK(report.to_string() == "ranks 1-2, 5: no such file\nrank 3: no reason was given");
    CHECK(actors::all_succeeded(world, [] {}));
  });
}

TEST_CASE("a verdict in a step is not taken for a rank's own failure") {
  actors::group_error error = verdict_of(job_of(3), [](actors::communicator& world) {
    actors::communicator other = world.duplicate();
    CHECK_THROWS_AS(
        (void)actors::all_succeeded(world, [&] { other.barrier(world.rank() == 2 ? "a" : "b"); }),
        actors::group_error);
  });
  CHECK(error.suspects() == ranks{2});
}

} // namespace
} // namespace partitions
