#include "support/jobs.hpp"
#include "support/program.hpp"

#include <fstream>

namespace scale {
namespace {

using namespace support;

long lines_of(const actors::group_error& error) {
  return std::ranges::count(std::string_view{error.what()}, '\n') + 1;
}

TEST_CASE("a mismatch among 1,024 ranks names the one rank in a few lines") {
  actors::group_error error = verdict_of(job_of(1024), [](actors::communicator& world) {
    world.barrier();
    world.all_reduce_value(1, actors::sum, world.rank() == 700 ? "odd" : "");
  });
  CHECK(error.suspects() == ranks{700});
  CHECK(text(error.what()) == holds("ranks 0-699, 701-1023"));
  // The stacks take a few, depending on what has been inlined.
  CHECK(lines_of(error) <= 12);
}

TEST_CASE("a report stays under 25 lines when every rank does something else") {
  CHECK(lines_of(verdict_of(job_of(300), [](actors::communicator& world) {
          world.barrier(std::to_string(world.rank()));
        })) < 25);
  actors::group_error ring = verdict_of(job_of(300), [](actors::communicator& world) {
    world.send(ranks{}, (world.rank() + 1) % world.size());
  });
  CHECK(ring.suspects().size() == 300);
  CHECK(lines_of(ring) < 25);
}

TEST_CASE("a mismatch among 10,000 coroutine ranks names the one rank") {
  actors::group_error error = verdict_in([] {
    actors::run(job_of(10'000), [](actors::rank_context& self) -> actors::task<> {
      actors::communicator& world = self.world();
      int total = co_await world.async().all_reduce_value(1, actors::sum);
      CHECK(total == 10'000);
      co_await world.async().barrier(world.rank() == 7777 ? "odd" : "");
    });
  });
  CHECK(error.suspects() == ranks{7777});
  CHECK(text(error.what()) == holds("last call in step: 1, all_reduce"));
}

std::size_t available_bytes() {
  std::ifstream figures{"/proc/meminfo"};
  std::size_t kibibytes = 0;
  for (std::string word; figures >> word;)
    if (word == "MemAvailable:")
      figures >> kibibytes;
  return kibibytes * 1024;
}

TEST_CASE("a reduction of more than 2^31 elements is right to the last") {
  constexpr std::size_t count = (std::size_t{1} << 31U) + 1001;
  if (is_sanitized || available_bytes() < 4 * count) {
    skip("it needs 8 GiB of free memory and no sanitizer");
    return;
  }
  run_world(job_of(2), [&](actors::communicator& world) {
    std::vector<std::uint8_t> data(count);
    std::array<std::size_t, 4> places{0, count / 2, std::size_t{1} << 31U, count - 1};
    for (std::size_t place : places)
      data[place] = static_cast<std::uint8_t>(world.rank() + 3);
    world.all_reduce(data, actors::sum);
    for (std::size_t place : places)
      CHECK(data[place] == 7);
    CHECK(data[count - 2] == 0);
  });
}

} // namespace
} // namespace scale
