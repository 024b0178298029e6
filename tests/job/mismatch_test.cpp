// The verdicts mismatch, departed and failed, on the failures that real jobs have had.

#include "support/jobs.hpp"

#include <latch>

namespace mismatches {
namespace {

using namespace support;
using actors::communicator;
using actors::fault;

std::string site(int line) {
  return "mismatch_test.cpp:" + std::to_string(line);
}

TEST_CASE("a difference in any field names the odd rank on every rank, and writes no buffer") {
  each_job({3, 11}, [](const actors::options& options) {
    for (std::size_t count : {2, is_sanitized ? 40'960 : 409'600}) {
      using doubles = std::vector<double>;
      auto differ = [&](const std::string& field,
                        const std::function<void(communicator&, doubles&)>& odd) {
        INFO(field, " at ", count);
        actors::group_error error = verdict_of(options, [&](communicator& world) {
          doubles data(count, world.rank() + 1);
          actors::group_error seen = verdict_in([&] {
            world.rank() == 2 ? odd(world, data) : world.reduce(data, actors::sum, 0, "grad");
          });
          CHECK(seen.suspects() == ranks{2});
          CHECK(std::ranges::count(data, world.rank() + 1) == count);
        });
        CHECK(error.kind() == fault::mismatch);
        CHECK(error.suspects() == ranks{2});
        CHECK(text(std::string{error.what()} + "\n") == holds("they differ in: " + field + "\n"));
      };
      differ("operation",
             [](auto& world, auto& data) { world.all_reduce(data, actors::sum, "grad"); });
      differ("operator",
             [](auto& world, auto& data) { world.reduce(data, actors::max, 0, "grad"); });
      differ("root", [](auto& world, auto& data) { world.reduce(data, actors::sum, 2, "grad"); });
      differ("label", [](auto& world, auto& data) { world.reduce(data, actors::sum, 0); });
      differ("count", [](auto& world, auto& data) {
        world.reduce(std::span{data}.subspan(2), actors::sum, 0, "grad");
      });
      differ("element type", [](auto& world, auto& data) {
        world.reduce(std::vector<std::int64_t>(data.size()), actors::sum, 0, "grad");
      });
    }
  });
}

TEST_CASE("rank 0 alone reduces a value for its log: the report has both call sites") {
  each_job({8}, [](const actors::options& options) {
    constexpr int line = __LINE__;
    actors::group_error error = verdict_of(options, [](communicator& world) {
      std::vector<double> gradients(1024);
      world.barrier();
      if (world.rank() == 0)
        world.all_reduce_value(0.5, actors::sum, "loss");
      world.all_reduce(gradients, actors::sum, "gradients");
    });
    std::string report = error.what();
    CHECK(report.substr(0, report.find("\n  stacks")) ==
          "rank 0 is out of step at call 2 on communicator \"world\"\n"
          "  ranks 1-7  all_reduce(sum, f64[1024]) \"gradients\"  " +
              site(line + 6) +
              "\n"
              "  rank 0     all_reduce(sum, f64[1]) \"loss\"          " +
              site(line + 5) +
              "\n"
              "  they differ in: count, label\n"
              "  last call in step: 1, barrier, " +
              site(line + 3));
    CHECK_FALSE(error.cause());
  });
}

TEST_CASE("one loop walks its keys in another order on one rank") {
  each_job({4}, [](const actors::options& options) {
    actors::group_error error = verdict_of(options, [](communicator& world) {
      std::string prefix(300, 'k');
      std::vector<std::string> keys{prefix + "a" + prefix, prefix + "b" + prefix};
      if (world.rank() == 3)
        std::ranges::reverse(keys);
      for (const std::string& key : keys)
        world.all_reduce_value(1.0, actors::sum, key);
    });
    CHECK(error.suspects() == ranks{3});
    CHECK(text(error.what()) == holds("they differ in: label"));
  });
}

struct particle {
  float x;
  float y;
};

struct cell {
  int row;
  int column;
};

TEST_CASE("types and user's operators of equal size are told apart by name") {
  actors::group_error types = verdict_of(job_of(3), [](communicator& world) {
    world.rank() == 1 ? void(world.broadcast_value(cell{}, 0))
                      : void(world.broadcast_value(particle{}, 0));
  });
  CHECK(types.suspects() == ranks{1});
  CHECK(text(types.what()) == holds("::cell (8 B)"));
  CHECK(text(types.what()) == holds("::particle (8 B)"));

  actors::group_error operators = verdict_of(job_of(3), [](communicator& world) {
    world.all_reduce_value(1, actors::user_op{world.rank() == 1 ? "gcd" : "lcm", std::plus<>{}});
  });
  CHECK(text(operators.what()) == holds("they differ in: operator"));
}

TEST_CASE("two ranks that disagree are both suspects, and the report says that it cannot tell") {
  each_job({2, 4}, [](const actors::options& options) {
    actors::group_error error = verdict_of(options, [](communicator& world) {
      world.barrier(world.rank() % 2 == 0 ? "even" : "odd");
    });
    CHECK(std::ssize(error.suspects()) == options.ranks);
    CHECK(text(error.what()) == holds("cannot tell"));
  });
}

TEST_CASE("a pair whose counts differ in a variable all-to-all is named with both counts") {
  each_job({4, 11}, [](const actors::options& options) {
    actors::group_error error = verdict_of(options, [](communicator& world) {
      std::vector<std::size_t> given(world.size(), 3);
      std::vector<std::size_t> taken(world.size(), 3);
      given[3] = world.rank() == 1 ? 1 : 3;
      ranks out(3 * taken.size(), -1);
      verdict_in([&] { world.all_to_all_v(ranks(out.size() - 3 + given[3]), given, out, taken); });
      CHECK(out == ranks(out.size(), -1));
    });
    CHECK(error.suspects() == ranks{1, 3});
    CHECK(text(error.what()) == holds("rank 1 sends 1 to rank 3, which expects 3"));
  });
}

TEST_CASE("the other variable-count calls check their counts too") {
  each_job({3}, [](const actors::options& options) {
    using sizes = std::vector<std::size_t>;
    CHECK(verdict_of(options, [](communicator& world) {
            world.gather_v(ranks(world.rank() == 2 ? 0 : 1), ranks(3), sizes{1, 1, 1}, 0);
          }).suspects() == ranks{0, 2});
    CHECK(verdict_of(options, [](communicator& world) {
            world.scatter_v(ranks(2), ranks(1), sizes{1, 0, 1}, 2);
          }).suspects() == ranks{1, 2});
    CHECK(verdict_of(options, [](communicator& world) {
            world.all_gather_v(ranks(2), ranks(6),
                               world.rank() == 1 ? sizes{1, 2, 3} : sizes{2, 2, 2});
          }).suspects() == ranks{1});
  });
}

TEST_CASE("a rank with one batch fewer has departed, and one with a batch more is out of step") {
  each_job({3, 11}, [](const actors::options& options) {
    for (int batches : {4, 6}) {
      actors::group_error error = verdict_of(options, [&](communicator& world) {
        for (int batch = 0; batch < (world.rank() == 1 ? batches : 5); ++batch)
          world.all_reduce_value(batch, actors::sum);
      });
      CHECK(error.kind() == fault::departed);
      CHECK(error.suspects() == ranks{1});
      CHECK(text(error.what()) == holds(batches == 4 ? "rank 1 departed before call 5"
                                                     : "rank 1 is out of step at call 6"));
    }
  });
}

TEST_CASE("a body that throws fails its rank, after the calls that it made have completed") {
  each_job({1, 2, 11}, [](const actors::options& options) {
    actors::group_error error = verdict_of(options, [](communicator& world) {
      ranks data(50'000, 1);
      world.all_reduce(data, actors::sum);
      if (world.rank() == world.size() - 1)
        throw std::out_of_range{"no such batch"};
      CHECK(data.front() == world.size());
      actors::group_error first = verdict_in([&] { world.barrier(); });
      CHECK(text(first.what()) == holds("no such batch"));
      CHECK(text(verdict_in([&] { world.send(data, 0); }).what()) == text(first.what()));
      throw std::runtime_error{"giving up as well"};
    });
    CHECK(error.kind() == fault::failed);
    CHECK(error.suspects() == ranks{*options.ranks - 1});
    CHECK_THROWS_AS(std::rethrow_exception(error.cause()), std::out_of_range);
  });
}

TEST_CASE("an exception of any type fails the rank") {
  actors::group_error error = verdict_of(job_of(2), [](communicator& world) {
    if (world.rank() == 1)
      throw 42;
  });
  CHECK(error.suspects() == ranks{1});
  CHECK_THROWS_AS(std::rethrow_exception(error.cause()), int);
}

TEST_CASE("a user's operator that throws is a failure, and no rank takes the output for a result") {
  each_job({2, 3, 11}, [](const actors::options& options) {
    for (std::size_t count : {1, 100'000}) {
      actors::group_error error = verdict_of(options, [&](communicator& world) {
        ranks data(count);
        data.back() = 1;
        verdict_in([&] {
          world.all_reduce(data, actors::user_op{"picky", [](int a, int b) {
                                                   return a + b == 0
                                                              ? 0
                                                              : throw std::range_error{"too big"};
                                                 }});
        });
      });
      CHECK(error.kind() == fault::failed);
      CHECK(std::ssize(error.suspects()) == options.ranks);
      CHECK(text(error.what()) == holds("the operator combines the inputs of ranks 0-"));
      CHECK(text(error.what()) == holds("too big, in all_reduce(user_op \"picky\""));
    }
  });
}

TEST_CASE(
    "a verdict reaches ranks that wait on an affected rank, and leaves the others' work alone") {
  each_job({6}, [](const actors::options& options) {
    std::latch judged{3};
    actors::group_error error = verdict_of(options, [&](communicator& world) {
      communicator half = world.split(world.rank() / 3, 0, "half");
      if (world.rank() < 3) {
        verdict_in([&] { half.barrier(world.rank() == 1 ? "odd" : ""); });
        judged.count_down();
        return;
      }
      judged.wait();
      CHECK(half.all_reduce_value(1, actors::sum) == 3);
      actors::group_error inherited = verdict_in([&] { world.barrier(); });
      CHECK(inherited.kind() == fault::mismatch);
      CHECK(inherited.suspects() == ranks{1});
    });
    CHECK(text(error.what()) == holds("on communicator \"half[0]\""));
  });
}

TEST_CASE("a rank that has not arrived after two seconds is listed apart from the suspects") {
  std::latch judged{1};
  actors::group_error error = verdict_of(job_of(5), [&](communicator& world) {
    if (world.rank() == 4)
      judged.wait();
    verdict_in([&] { world.barrier(world.rank() == 1 ? "odd" : ""); });
    if (world.rank() == 0)
      judged.count_down();
  });
  CHECK(error.suspects() == ranks{1});
  CHECK(error.absent() == ranks{4});
}

} // namespace
} // namespace mismatches
