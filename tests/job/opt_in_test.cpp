// The history, the checks that a user asks for, and declared protocols.

#include "support/jobs.hpp"

#include <actors/experimental/protocol.hpp>

#include <cmath>

namespace opt_ins {
namespace {

using namespace support;
using namespace actors::experimental;
using actors::communicator;
using actors::fault;

TEST_CASE("a skipped call among identical ones is traced back to where the sites diverged") {
  constexpr int line = __LINE__;
  actors::group_error error = verdict_of(job_of(4), [](communicator& world) {
    if (world.rank() == 0) // NOLINT(bugprone-branch-clone): sites that differ harmlessly
      world.barrier();
    else
      world.barrier();
    if (world.rank() != 2)
      world.barrier();
    for (int step = 0; step < 5; ++step)
      world.barrier();
    world.all_reduce_value(1, actors::sum);
  });
  CHECK(error.suspects() == ranks{2});
  CHECK(text(error.what()) == holds("at call 7"));
  CHECK(text(error.what()) ==
        holds("call sites first diverged at call 2: rank 2 at opt_in_test.cpp:" +
              std::to_string(line + 9) +
              ", rank 0 at opt_in_test.cpp:" + std::to_string(line + 7)));
}

TEST_CASE("call sites must agree only when that is asked for") {
  auto body = [](communicator& world) {
    if (world.rank() == 0) // NOLINT(bugprone-branch-clone): the sites are the point
      world.barrier();
    else
      world.barrier();
  };
  each_job({3}, [&](actors::options options) {
    CHECK_NOTHROW(run_world(options, body));
    options.compare_sites = true;
    actors::group_error error = verdict_of(options, body);
    CHECK(error.suspects() == ranks{0});
    CHECK(text(error.what()) == holds("they differ in: call site"));
  });
}

TEST_CASE("the rank that first contributes a NaN or an infinity is named when that is asked for") {
  for (float bad : {NAN, -INFINITY}) {
    auto body = [bad](communicator& world) {
      std::vector<float> gradients(100, 1);
      for (int step = 0; step < 3; ++step) {
        if (step == 1 && world.rank() == 2)
          gradients[17] = bad;
        world.all_reduce(gradients, actors::sum, "gradients");
      }
    };
    each_job({4}, [&](actors::options options) {
      CHECK_NOTHROW(run_world(options, body));
      options.check_finite = true;
      actors::group_error error = verdict_of(options, body);
      CHECK(error.kind() == fault::failed);
      CHECK(error.suspects() == ranks{2});
      CHECK(text(error.what()) ==
            holds(std::isnan(bad) ? "element 17 is NaN" : "element 17 is infinite"));
    });
  }
}

TEST_CASE("check_same names the rank whose value differs, and shows the values") {
  each_job({3}, [](const actors::options& options) {
    actors::group_error rate = verdict_of(options, [](communicator& world) {
      world.check_same(std::vector<float>(1000, 2.5F));
      world.check_same(world.rank() == 1 ? 0.01 : 0.001, "learning rate");
    });
    CHECK(rate.suspects() == ranks{1});
    CHECK(text(rate.what()) == holds("check_same(f64[1] = 0.01) \"learning rate\""));
    CHECK(text(rate.what()) == holds("they differ in: value"));

    actors::group_error path = verdict_of(options, [](communicator& world) {
      world.check_same(std::string{world.rank() == 2 ? "b.dat" : "a.dat"});
    });
    CHECK(path.suspects() == ranks{2});
    CHECK(text(path.what()) == holds("\"b.dat\""));
  });
}

TEST_CASE("a non-blocking check_same keeps its own copy of the value") {
  actors::group_error error = verdict_of(job_of(3), [](communicator& world) {
    std::string path(40, world.rank() == 1 ? 'b' : 'a');
    actors::request pending = world.async().check_same(path);
    std::ranges::fill(path, 'x');
    pending.wait();
  });
  CHECK(text(error.what()) == holds(std::string(40, 'b')));
}

#if __has_builtin(__builtin_clear_padding)
TEST_CASE("check_same ignores a struct's padding") {
  struct padded {
    char mode;
    double rate;
  };
  CHECK_NOTHROW(run_world(job_of(3), [](communicator& world) {
    padded config;
    std::memset(&config, world.rank(), sizeof config);
    config.mode = 'a';
    config.rate = 0.5;
    world.check_same(config);
  }));
}
#endif

using training = protocol<step<"seed", collective::broadcast, int>,
                          repeat<times<2, step<"layer", collective::all_reduce, float>>,
                                 maybe<step<"loss", collective::all_reduce, double>>>,
                          step<"done", collective::barrier>>;

template <label Label, class T>
concept reduces_as = requires(following<training> steps, std::vector<T> data) {
  steps.template all_reduce<Label>(data, actors::sum);
};

static_assert(reduces_as<"layer", float> && reduces_as<"loss", double>);
static_assert(!reduces_as<"layer", double> && !reduces_as<"bias", float> &&
              !reduces_as<"seed", int>);

/// Follows `training` for three batches, except that rank 1 gives the second `layers` layers.
void train(communicator& world, int layers) {
  following<training> steps{world};
  std::array seed{1};
  std::array weights{1.0F};
  steps.broadcast<"seed">(seed, 0);
  for (int batch = 0; batch < 3; ++batch) {
    for (int layer = 0; layer < (batch == 1 && world.rank() == 1 ? layers : 2); ++layer)
      steps.async().all_reduce<"layer">(weights, actors::sum).wait();
    if (batch == 1)
      steps.all_reduce_value<"loss">(0.5, actors::sum);
  }
  steps.barrier<"done">();
}

TEST_CASE("ranks that keep to a declared protocol are free again when it ends") {
  run_everywhere({1, 2, 5}, [](communicator& world) {
    train(world, 2);
    CHECK(world.all_reduce_value(1, actors::sum) == world.size());
    train(world, 2);
  });
}

TEST_CASE("a step out of order names the rank that broke the declaration, even of two") {
  each_job({2}, [](const actors::options& options) {
    actors::group_error error = verdict_of(options, [](communicator& world) { train(world, 1); });
    CHECK(error.kind() == fault::mismatch);
    CHECK(error.suspects() == ranks{1});
    CHECK(text(error.what()) ==
          holds("rank 1 broke the declared protocol, which expects all_reduce(f32) \"layer\""));
  });
}

TEST_CASE("a declaration outvotes a majority, and binds calls that are not made through it") {
  actors::group_error error = verdict_of(job_of(3), [](communicator& world) {
    following<protocol<step<"done", collective::barrier>>> steps{world};
    world.barrier(world.rank() == 2 ? "done" : "other");
  });
  CHECK(error.suspects() == ranks{0, 1});
}

TEST_CASE("a declared step allows any checked fields, which the ranks must still agree on") {
  actors::group_error error = verdict_of(job_of(3), [](communicator& world) {
    following<protocol<times<2, step<"done", collective::barrier>>>> steps{world};
    CHECK_NOTHROW(world.barrier(actors::checked_fields{"done"}.add("epoch", 1)));
    world.barrier(actors::checked_fields{"done"}.add("epoch", world.rank() == 1 ? 3 : 2));
  });
  CHECK(error.suspects() == ranks{1});
  CHECK(text(error.what()) == holds("they differ in: epoch"));
}

TEST_CASE("a rank that returns in the middle of a declared protocol is the one that departed") {
  for (int leavers : {1, 2}) {
    actors::group_error error = verdict_of(job_of(2), [&](communicator& world) {
      following<protocol<step<"done", collective::barrier>>> steps{world};
      if (world.rank() >= leavers)
        steps.barrier<"done">();
    });
    CHECK(error.kind() == fault::departed);
    CHECK(error.suspects() == (leavers == 1 ? ranks{0} : ranks{0, 1}));
  }
}

} // namespace
} // namespace opt_ins
