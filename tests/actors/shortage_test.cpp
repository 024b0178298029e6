// Every thread start of a small job fails in turn, and so does every allocation of its calls and of
// its verdict. A hang trips the deadline, and `std::terminate` ends the program.

#include "actors/shortage.hpp"
#include "support/jobs.hpp"
#include "support/program.hpp"

#include <actors/caf.hpp>

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/scoped_actor.hpp>

#include <future>
#include <thread>

namespace shortages {
namespace {

using namespace support;
using actors::communicator;

using actors::rank_context;
using actors::task;
using actors::transport_kind;
using extent = thread_shortage::extent;

task<> all_kinds_of_call(rank_context& self) {
  communicator& world = self.world();
  int me = world.rank();
  int next = (me + 1) % world.size();
  int previous = (me + world.size() - 1) % world.size();
  auto require = [](bool is_right) {
    if (!is_right)
      throw std::logic_error{"a wrong result"};
  };
  ranks large(5000, 1);
  co_await world.async().all_reduce(large, actors::sum);
  require(large.front() == world.size() && large.back() == world.size());

  // Rank 0 reads the first message while it waits for the second, and so has to keep it.
  ranks given(3, me);
  ranks taken(3);
  ranks more(large.size());
  actors::request early = world.async().send(given, next, actors::tag{1});
  co_await world.async().send_recv(large, next, more, previous);
  co_await world.async().recv(taken, previous, actors::tag{1});
  co_await early;
  require(taken.front() == previous && more == large);

  communicator twin = co_await world.async().duplicate();
  std::string word = co_await twin.async().broadcast_value(std::string(40, char('a' + me)), 0);
  require(word == std::string(40, 'a'));
}

task<> rank_0_out_of_step(rank_context& self) {
  const char* label = self.world().rank() == 0 ? "b" : "a";
  co_await self.world().async().barrier(label);
}

/// The same calls as blocking ones.
void blocking_calls(rank_context& self) {
  communicator& world = self.world();
  int next = (world.rank() + 1) % world.size();
  int previous = (world.rank() + world.size() - 1) % world.size();
  ranks large(5000, 1);
  ranks more(large.size());
  world.all_reduce(large, actors::sum);
  world.send_recv(large, next, more, previous);
  std::vector<ranks> parcels =
      world.split(0, 0).exchange(std::vector(world.size(), ranks(3, world.rank())));
  if (more != ranks(large.size(), world.size()) || parcels[next] != ranks(3, next))
    throw std::logic_error{"a wrong result"};
}

void blocking_mismatch(rank_context& self) {
  self.world().barrier(self.world().rank() == 0 ? "b" : "a");
}

void blocking_failure(rank_context& self) {
  actors::request unfinished = self.world().async().barrier();
  if (self.world().rank() == 0)
    throw std::runtime_error{"the body's own exception"};
  unfinished.wait();
  self.world().barrier();
}

/// How a job has ended: "ok", a kind of verdict, "error" or "bad_alloc".
std::string ending_of(const std::function<void()>& work, std::string* message = nullptr) {
  auto note = [&](const std::exception& problem, std::string_view kind) {
    if (message != nullptr)
      *message = problem.what();
    return std::string{kind};
  };
  try {
    work();
    return "ok";
  } catch (const actors::group_error& error) {
    return note(error, to_string(error.kind()));
  } catch (const actors::error& error) {
    return note(error, "error");
  } catch (const std::bad_alloc& error) {
    return note(error, "bad_alloc");
  }
}

bool can_have_shortages() {
  if (ACTORS_CAF_1)
    skip("the scheduler of CAF 1.x survives no lack of threads or memory");
  return !ACTORS_CAF_1;
}

TEST_CASE("whichever thread does not start, the job says so") {
  auto in_group = [](const auto& body) { actors::group{job_of(2)}.submit(body).get(); };
  std::vector<std::function<void()>> jobs{[] { actors::run(job_of(2), blocking_calls); },
                                          [] { actors::run(job_of(2), all_kinds_of_call); },
                                          [&] { in_group(&blocking_calls); },
                                          [&] { in_group(&all_kinds_of_call); }};
  if (!can_have_shortages())
    return;
  for (const std::function<void()>& job : jobs) {
    for (extent how_long : {extent::once, extent::from_then_on}) {
      for (long n = 1;; ++n) {
        INFO("job ", &job - jobs.data(), ", thread ", n);
        thread_shortage shortage{n, how_long};
        std::string message;
        std::string ending = ending_of(job, &message);
        if (!thread_shortage::has_struck()) {
          CHECK(ending == "ok");
          CHECK(n > 5);
          break;
        }
        CHECK((ending == "error" || ending == "failed"));
        CHECK(text(message) == holds("thread"));
      }
    }
  }
}

struct counter {
  static task<int> handle(rank_context& self, std::int32_t amount) {
    co_return co_await self.world().async().all_reduce_value(amount, actors::sum);
  }
};

using counter_service = actors::service<counter, actors::reduced<std::int32_t, actors::sum>>;

// An actor makes it, on the only worker. The system's destructor waits for every actor and thread
// that it has counted.
TEST_CASE("whichever thread of a service does not start, its maker or its client is told") {
  long n = 0;
  for (bool has_struck = can_have_shortages(); has_struck;) {
    ++n;
    INFO("thread ", n);
    caf::actor_system_config config;
    actors::configure(config);
    config.set("scheduler.max-threads", 1);
    caf::actor_system system{config};
    caf::scoped_actor client{system};
    thread_shortage shortage{n, extent::from_then_on};
    auto made = std::make_shared<std::promise<counter_service>>();
    std::future<counter_service> outcome = made->get_future();
    auto make = [&system, made](caf::event_based_actor* /*self*/, int ranks) {
      try {
        made->set_value(counter_service{system, {.job = job_of(ranks)}});
      } catch (...) {
        made->set_exception(std::current_exception());
      }
    };
    // Given no argument, CAF 0.17 dereferences a null pointer, which libstdc++'s assertions catch.
    system.spawn(make, 2);
    std::string reply;
    auto ask = [&] {
      counter_service service = outcome.get();
      client->request(service.group(), caf::infinite, std::int32_t{1})
          .receive([&](int total) { reply = std::to_string(total); },
                   [&](const caf::error& /*error*/) { reply = "an error"; });
    };
    ending_of(ask, &reply);
    has_struck = thread_shortage::has_struck();
    if (reply != "an error" || !has_struck)
      CHECK(text(reply) == holds(has_struck ? "thread" : "4"));
    CHECK((has_struck || n > 5));
  }
}

TEST_CASE("whichever thread does not start in one process, both end") {
  actors::options common;
  common.timeout = std::chrono::milliseconds{500};
  common.log = [](actors::log_level, std::string_view) {};
  long n = 0;
  for (bool has_struck = can_have_shortages(); has_struck;) {
    ++n;
    INFO("thread ", n);
    std::array<std::string, 2> endings;
    in_each_process(tickets_for(common, {1, 1}), [&](const actors::options& own) {
      std::optional<thread_shortage> shortage;
      if (own.ticket->process == 1)
        shortage.emplace(n, extent::from_then_on, thread_shortage::reach::this_thread);
      endings.at(own.ticket->process) = ending_of([&] { actors::run(own, all_kinds_of_call); });
      if (shortage)
        has_struck = thread_shortage::has_struck();
    });
    if (has_struck) {
      CHECK((endings[0] == "timeout" || endings[0] == "lost" || endings[0] == "failed"));
      CHECK(endings[1] == "error");
    } else {
      CHECK(n > 8);
    }
  }
}

/// Runs `body` once for each allocation that it and the library make, with that one failing. The
/// processes have `sizes` ranks. `usual` is how it ends otherwise.
template <class Body>
void fail_each_allocation(transport_kind transport, const ranks& sizes, const Body& body,
                          const std::string& usual) {
  if (!can_have_shortages())
    return;
  actors::options common = job_of(sizes.front(), transport);
  common.log = [](actors::log_level, std::string_view) {};
  int failures = 0;
  for (long n = 1;; ++n) {
    INFO("allocation ", n, " of a job that ends with ", usual);
    std::vector<std::optional<actors::group>> groups(sizes.size());
    in_each_process(sizes.size() > 1 ? tickets_for(common, sizes) : std::vector{common},
                    [&](actors::options own) {
                      // A peer on its own host would wait a while to see whether a process without
                      // a broker dies.
                      if (own.ticket && transport == transport_kind::mailbox)
                        own.ticket->host = std::to_string(own.ticket->process);
                      groups[own.ticket ? own.ticket->process : 0].emplace(own);
                    });
    // The first task holds each queue until the second is in it, and the shortage has begun.
    std::promise<void> go;
    std::vector<std::future<void>> results;
    for (std::optional<actors::group>& each : groups) {
      (void)each->submit([gate = results.empty() ? go.get_future().share()
                                                 : std::shared_future<void>{}](rank_context&) {
        if (gate.valid())
          gate.wait();
      });
      results.push_back(each->submit(body));
    }
    memory_shortage shortage{n};
    go.set_value();
    for (const std::future<void>& each : results)
      each.wait();
    bool has_struck = memory_shortage::end();

    for (std::future<void>& each : results) {
      std::string message;
      std::string ending = ending_of([&] { each.get(); }, &message);
      if (ending == usual)
        continue;
      INFO(message);
      REQUIRE(has_struck);
      ++failures;
      // A process whose broker has died cannot say why.
      if (ending == "lost" && sizes.size() > 1)
        continue;
      CHECK((ending == "failed" || ending == "error" || ending == "bad_alloc"));
      CHECK((message.find("bad_alloc") != std::string::npos ||
             message.find("out of memory") != std::string::npos));
    }
    if (!has_struck) {
      CHECK(n > 20);
      break;
    }
  }
  // A job that fails anyway may end the same way, whichever allocation fails.
  CHECK((failures > 0 || std::string_view{usual} == "failed"));
}

TEST_CASE("whichever allocation of a call fails, the job says so") {
  for (transport_kind transport : {transport_kind::shared, transport_kind::mailbox}) {
    fail_each_allocation(transport, {2}, &blocking_calls, "ok");
    fail_each_allocation(transport, {2}, &all_kinds_of_call, "ok");
  }
}

TEST_CASE("whichever allocation of a verdict fails, the job gets one") {
  fail_each_allocation(transport_kind::shared, {2}, &blocking_mismatch, "mismatch");
  fail_each_allocation(transport_kind::mailbox, {2}, &rank_0_out_of_step, "mismatch");
}

TEST_CASE("whichever allocation fails while a body's exception unwinds, the job gets a verdict") {
  fail_each_allocation(transport_kind::shared, {2}, &blocking_failure, "failed");
}

TEST_CASE("whichever allocation of a call fails in two processes, both end") {
  fail_each_allocation(transport_kind::shared, {1, 1}, &blocking_calls, "ok");
}

TEST_CASE("whichever allocation of a verdict fails in two processes, both end" *
          doctest::timeout(480)) {
  fail_each_allocation(transport_kind::mailbox, {1, 1}, &rank_0_out_of_step, "mismatch");
}

} // namespace
} // namespace shortages
