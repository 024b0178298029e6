// Each of a job's actors is killed, or throws, while the ranks are in their calls.

#include "actors/caf_driver.hpp"
#include "job/job.hpp"
#include "support/jobs.hpp"

#include <actors/caf.hpp>

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/send.hpp>

#include <future>
#include <latch>

namespace actors::detail {
namespace {

using namespace support;

struct running_job {
  static caf::actor_system_config& configured(caf::actor_system_config& config) {
    configure(config);
    return config;
  }

  explicit running_job(const options& given)
      : system(configured(config)), driver(start_job_in(system, resolve(given))) {}

  /// Runs `work`, calls `meanwhile`, and returns the verdict.
  group_error verdict_on(body& work, const std::function<void()>& meanwhile) const {
    auto ended = std::make_shared<std::promise<std::shared_ptr<const verdict>>>();
    driver->driven().assign(work, {}, {[=](std::shared_ptr<const verdict> first) {
                              ended->set_value(std::move(first));
                            }});
    meanwhile();
    std::shared_ptr<const verdict> outcome = ended->get_future().get();
    REQUIRE(outcome);
    return group_error{outcome};
  }

  caf::actor_system_config config;
  caf::actor_system system;
  std::unique_ptr<caf_job> driver;
};

/// Does `harm` to jobs whose ranks make calls for ever, and checks the verdict that ends each.
void check_verdict_on(const std::function<void(caf_job&)>& harm, const ranks& suspects,
                      const std::string& cause,
                      std::initializer_list<body_kind> kinds = {body_kind::blocking,
                                                                body_kind::coroutine}) {
  each_job({3}, [&](const options& given) {
    for (body_kind kind : kinds) {
      std::latch begun{3};
      std::atomic<int> told = 0;
      auto as_coroutine = [&](rank_context& self) -> task<> {
        ranks data(20'000);
        try {
          for (begun.count_down();;)
            co_await self.world().async().all_reduce(data, max);
        } catch (const group_error& error) {
          told += error.suspects() == suspects ? 1 : 0;
        }
      };
      auto as_blocking = [&](rank_context& self) {
        ranks data(20'000);
        group_error error = verdict_in([&] {
          for (begun.count_down();;)
            self.world().all_reduce(data, max);
        });
        told += error.suspects() == suspects ? 1 : 0;
      };
      typed_body coroutine{as_coroutine};
      typed_body blocking{as_blocking};
      running_job job{given};
      body& work = kind == body_kind::coroutine ? static_cast<body&>(coroutine) : blocking;
      group_error error = job.verdict_on(work, [&] {
        begun.wait();
        harm(*job.driver);
      });
      CHECK(error.kind() == fault::failed);
      CHECK(error.suspects() == suspects);
      CHECK(text(error.what()) == holds(cause));
      CHECK(error.cause());
      CHECK(told == 3);
    }
  });
}

void kill(const caf::actor& victim) {
  caf::anon_send_exit(victim, caf::exit_reason::kill);
}

TEST_CASE("a rank actor that is killed fails its rank") {
  check_verdict_on([](caf_job& job) { kill(job.rank_handle(1)); }, {1},
                   "its actor failed: it was told to exit");
}

TEST_CASE("a rank actor that throws fails its rank, with what it threw") {
  auto make_throw = [](caf_job& job) {
    job.driven().send_task(
        2, {"a task", [](rank_context&) { throw std::runtime_error{"a bug in a handler"}; }});
  };
  check_verdict_on(make_throw, {2}, "its actor failed: a bug in a handler");
}

TEST_CASE("a supervisor that is killed fails its process") {
  check_verdict_on([](caf_job& job) { kill(job.supervisor_handle()); }, {0, 1, 2},
                   "the supervisor failed");
}

TEST_CASE("a progress actor that is killed fails its process") {
  check_verdict_on([](caf_job& job) { kill(job.progress_handle()); }, {0, 1, 2},
                   "the progress actor failed", {body_kind::coroutine});
}

TEST_CASE("a job whose actors all die between bodies gives the next one a verdict") {
  running_job job{job_of(2)};
  for (const caf::actor& each :
       {job.driver->rank_handle(0), job.driver->rank_handle(1), job.driver->supervisor_handle()})
    kill(each);
  typed_body work{[](rank_context& self) { self.world().barrier(); }};
  CHECK(job.verdict_on(work, [] {}).kind() == fault::failed);
}

} // namespace
} // namespace actors::detail
