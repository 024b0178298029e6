// Correct programs and misuses, with threads for processes. A verdict would end this program.

#include <actors/announcer.hpp>
#include <actors/error.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <future>
#include <thread>

namespace announcing {
namespace {

actors_call call_named(const char* operation) {
  actors_call call{};
  call.operation = operation;
  return call;
}

struct meeting_place {
  std::promise<std::string> promised;
  std::shared_future<std::string> text = promised.get_future();
};

struct process {
  meeting_place& place;
  int rank;
  std::atomic<int> progress_calls{0};

  static int broadcast(void* context, char* bytes, std::size_t size) {
    auto& self = *static_cast<process*>(context);
    if (self.rank == 0)
      self.place.promised.set_value({bytes, size});
    std::shared_future{self.place.text}.get().copy(bytes, size);
    return 0;
  }
};

/// Runs `work(announcer, process)` in each of three.
template <class Work>
void in_three_processes(const actors::options& options, int is_on_one_host, Work work) {
  meeting_place place;
  std::vector<std::future<void>> ends;
  for (int rank : {0, 1, 2})
    ends.push_back(std::async(std::launch::async, [&, rank] {
      process self{place, rank};
      actors_hooks hooks{};
      hooks.context = &self;
      hooks.progress = [](void* context) { ++static_cast<process*>(context)->progress_calls; };
      actors::announcer checks{{rank, 3, is_on_one_host, process::broadcast, 0}, hooks, options};
      work(checks, self);
    }));
  for (std::future<void>& each : ends)
    each.get();
}

actors::options quiet_options() {
  actors::options options;
  options.signal_handlers = false;
  return options;
}

TEST_CASE("threads announce at once, each on its own communicator") {
  std::atomic<std::uint64_t> total{0};
  for (int is_on_one_host : {0, 1})
    in_three_processes(quiet_options(), is_on_one_host, [&](actors::announcer& checks, process&) {
      std::vector<std::jthread> threads;
      for (std::uint64_t key : {1, 2, 3})
        threads.emplace_back([&, key] {
          actors_communicator own = checks.open(key, "own", std::array{2, 0, 1});
          actors_ticket last{};
          for (int step = 0; step < 1000; ++step) {
            last = checks.announce(own, call_named(step % 2 == 0 ? "even" : "odd"));
            checks.enter("wait", {}, {&last, 1});
            checks.leave();
          }
          checks.close(own);
          total += last.sequence;
        });
    });
  CHECK(total == 2 * 3 * 3 * 1000);
}

TEST_CASE("with the opt-in, no rank gets past a call before all have announced it") {
  actors::options options = quiet_options();
  options.wait_for_agreement = true;
  std::atomic<int> arrivals{0};
  std::atomic<int> early_leavers{0};
  std::atomic<int> progress_calls{0};
  in_three_processes(options, 1, [&](actors::announcer& checks, process& self) {
    actors_communicator all = checks.open(0, "all", std::array{0, 1, 2});
    for (int step = 1; step <= 50; ++step) {
      ++arrivals;
      checks.announce(all, call_named("barrier"));
      checks.leave();
      early_leavers += arrivals < 3 * step ? 1 : 0;
    }
    progress_calls += self.progress_calls;
  });
  CHECK(early_leavers == 0);
  CHECK(progress_calls > 0);
}

TEST_CASE("with the opt-in, calls that do not block may still come in opposite orders") {
  actors::options options = quiet_options();
  options.wait_for_agreement = true;
  std::atomic<std::uint64_t> total{0};
  in_three_processes(options, 1, [&](actors::announcer& checks, process& self) {
    std::array both{checks.open(0, "a", std::array{0, 1, 2}),
                    checks.open(1, "b", std::array{0, 1, 2})};
    if (self.rank == 1)
      std::ranges::reverse(both);
    actors_call call = call_named("start");
    call.style = ACTORS_NON_BLOCKING;
    for (int step = 0; step < 500; ++step)
      for (actors_communicator each : both)
        total += checks.announce(each, call).sequence == step + 1U ? 1 : 0;
  });
  CHECK(total == 3000);
}

TEST_CASE("the C interface refuses a misuse, says why, and goes on") {
  actors_job job{0, 1, 1, nullptr, 0};
  actors_announcer* self = actors_start(&job, nullptr);
  REQUIRE(self != nullptr);
  auto is_refused = [](bool has_failed, std::string_view cause) {
    return has_failed && std::string_view{actors_last_error()}.find(cause) != std::string::npos;
  };
  std::array ranks{0, 0, 1};
  actors_communicator own = actors_open(self, 1, "own", ranks.data(), 1);
  CHECK(is_refused(actors_open(self, 1, "own", ranks.data(), 1) == 0, "of an earlier one"));
  CHECK(is_refused(actors_open(self, 2, "own", ranks.data(), 0) == 0, "lacks rank 0"));
  CHECK(is_refused(actors_open(self, 2, "own", ranks.data(), 2) == 0, "a rank twice"));
  CHECK(is_refused(actors_open(self, 2, "own", ranks.data(), 3) == 0, "rank 1, in a job of 1"));
  CHECK(is_refused(actors_open(self, 2, nullptr, ranks.data(), 1) == 0, "name is a null"));
  CHECK(is_refused(actors_leave(nullptr) == -1, "announcer is a null"));

  actors_call call = call_named("");
  auto fails = [&] { return actors_announce(self, own, &call, nullptr) == -1; };
  CHECK(is_refused(fails(), "the name of its operation"));
  call = call_named("gather");
  call.give_count = 2;
  CHECK(is_refused(fails(), "no array"));
  std::array<actors_part, 2> parts{{{0, 4, 0, "int", 1}, {0, 4, 0, "int", 1}}};
  call.gives = parts.data();
  CHECK(is_refused(fails(), "two parts for member 0"));
  parts[1].member = 1;
  CHECK(is_refused(fails(), "member 1 of a communicator of 1"));

  call = call_named("barrier");
  actors_ticket ticket{};
  CHECK(actors_announce(self, own, &call, &ticket) == 0);
  CHECK(ticket.sequence == 1);
  CHECK(actors_leave(self) == 0);
  CHECK(actors_close(self, own) == 0);
  CHECK(is_refused(fails(), "not open"));
  CHECK(actors_depart(self) == 0);
  CHECK(is_refused(fails(), "has departed"));
  actors_finish(self);

  job = {2, 2, 1, nullptr, 0};
  CHECK(is_refused(actors_start(&job, nullptr) == nullptr, "process 2 of 2"));
}

} // namespace
} // namespace announcing
