// ACTORS_TEST_REQUESTS sets how many are in flight, and has the times printed.
//
// Two ranks that share a short ring take turns, which is slow on a busy machine. So the scenes run
// on the mailbox transport or on one rank, and count the processor's time.

#include "support/jobs.hpp"

#include <ctime>
#include <numeric>
#include <random>

namespace many_requests {
namespace {

using namespace support;
using actors::communicator;
using requests = std::vector<actors::request>;
using scene = std::function<void(communicator& world, int count)>;

/// Eight times the work may take 32 times as long. A quadratic cost takes 64, on every attempt.
void check_growth(const std::function<void(int count)>& run) {
  const char* asked = std::getenv("ACTORS_TEST_REQUESTS");
  int count = asked != nullptr ? std::stoi(asked) : (is_sanitized ? 4000 : 40'000);
  auto seconds_for = [&](int each) {
    std::clock_t start = std::clock();
    run(each);
    return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  };
  constexpr double most = 32;
  double ratio = most;
  for (int attempt = 0; attempt < 4 && ratio >= most; ++attempt) {
    double few = seconds_for(count / 8);
    double many = seconds_for(count);
    ratio = many / few;
    if (asked != nullptr)
      MESSAGE(few, " s, and ", many, " s for eight times as many");
  }
  CHECK(ratio < most);
}

actors::options two_ranks() {
  return job_of(2, actors::transport_kind::mailbox);
}

void check_scene(const scene& body, const actors::options& options = two_ranks()) {
  check_growth(
      [&](int count) { run_world(options, [&](communicator& world) { body(world, count); }); });
}

void check_verdict(actors::fault kind, const scene& body) {
  check_growth([&](int count) {
    actors::group_error error =
        verdict_of(two_ranks(), [&](communicator& world) { body(world, count); });
    CHECK(error.kind() == kind);
    CHECK(error.json().size() < 1'000'000);
  });
}

ranks counting_to(int count) {
  ranks numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

ranks shuffled(int count, int seed) {
  ranks numbers = counting_to(count);
  std::ranges::shuffle(numbers, std::mt19937{static_cast<unsigned>(seed)});
  return numbers;
}

std::span<int> one_of(ranks& numbers, int at) {
  return std::span{numbers}.subspan(at, 1);
}

TEST_CASE("many requests: sends and receives with one tag match in order") {
  scene exchange = [](communicator& world, int count) {
    int other = world.size() - 1 - world.rank();
    ranks sent = counting_to(count / 2);
    ranks received(sent.size());
    requests all;
    for (int at : sent)
      all.push_back(world.async().send(one_of(sent, at), other));
    for (int at : sent)
      all.push_back(world.async().recv(one_of(received, at), other));
    actors::wait_all(all);
    CHECK((received == sent));
  };
  check_scene(exchange);
  check_scene(exchange, job_of(1));
}

TEST_CASE("many requests: transfers that are posted as one") {
  check_scene([](communicator& world, int count) {
    ranks sent = counting_to(count / 2);
    ranks received(sent.size());
    actors::transfers all;
    for (int at : sent)
      all.send(one_of(sent, at), 1 - world.rank()).recv(one_of(received, at), 1 - world.rank());
    world.async().post(all).wait();
    CHECK((received == sent));
  });
}

TEST_CASE("many requests: tags that come in any order, and are tested in another") {
  check_scene([](communicator& world, int count) {
    ranks data = world.rank() == 0 ? counting_to(count) : ranks(count);
    requests all;
    for (int tag : shuffled(count, world.rank()))
      all.push_back(world.rank() == 0 ? world.async().send(one_of(data, tag), 1, actors::tag{tag})
                                      : world.async().recv(one_of(data, tag), 0, actors::tag{tag}));
    for (int at : shuffled(count, 2))
      if (!all[at].test())
        all[at].wait();
    CHECK((data == counting_to(count)));
  });
}

TEST_CASE("many requests: long sends from overlapping parts of one buffer") {
  constexpr int length = 2100;
  check_scene([](communicator& world, int short_ones) {
    int count = short_ones / 8;
    ranks source = counting_to(count + length);
    std::vector<ranks> received(world.rank() == 0 ? 0 : count, ranks(length));
    requests all;
    for (int at : counting_to(count))
      all.push_back(world.rank() == 0 ? world.async().send(std::span{source}.subspan(at, length), 1)
                                      : world.async().recv(received[at], 0));
    actors::wait_all(all);
    int at = 0;
    CHECK(std::ranges::all_of(received, [&](const ranks& each) {
      return std::ranges::equal(each, std::span{source}.subspan(at++, length));
    }));
  });
}

TEST_CASE("many requests: receives that are cancelled, the latest first") {
  check_scene([](communicator& world, int count) {
    ranks data(world.rank() == 0 ? count : 0);
    requests all;
    for (int at : counting_to(static_cast<int>(data.size())))
      all.push_back(world.async().recv(one_of(data, at), 1));
    std::ranges::reverse(all);
    for (actors::request& each : all)
      static_cast<void>(each.async_cancel());
    CHECK(std::ranges::all_of(all, &actors::request::cancel));
    world.barrier();
  });
}

TEST_CASE("many requests: collectives") {
  check_scene(
      [](communicator& world, int count) {
        ranks data(count, 1);
        requests all;
        for (int at : counting_to(count))
          all.push_back(world.async().all_reduce(one_of(data, at), actors::sum));
        actors::wait_all(all);
        CHECK((data == ranks(count, 1)));
      },
      job_of(1));
}

TEST_CASE("many requests: asks and sends on an inbox") {
  check_scene([](communicator& world, int count) {
    actors::inbox<int, long> inbox{world, {.window = 16'384}};
    int handled = 0;
    inbox.on([](int number) { return number + 1; });
    inbox.on([&](long /*number*/) { ++handled; });
    std::vector<actors::result<int>> replies;
    requests sends;
    for (int at : counting_to(count / 2)) {
      replies.push_back(inbox.ask<int>(1 - world.rank(), at));
      sends.push_back(inbox.async().send(1 - world.rank(), long{at}));
    }
    actors::wait_all(replies);
    actors::wait_all(sends);
    inbox.until_quiet();
    int at = 0;
    CHECK(std::ranges::all_of(replies, [&](auto& each) { return each.get() == ++at; }));
    CHECK(handled == count / 2);
  });
}

TEST_CASE("many requests: a deadlock of receives") {
  check_verdict(actors::fault::deadlock, [](communicator& world, int count) {
    ranks data(count);
    requests all;
    for (int at : counting_to(count))
      all.push_back(world.async().recv(one_of(data, at), 1 - world.rank(), actors::tag{at}));
    actors::wait_all(all);
  });
}

TEST_CASE("many requests: receives from a rank that has returned") {
  check_verdict(actors::fault::departed, [](communicator& world, int count) {
    ranks data(world.rank() == 0 ? count : 0);
    requests all;
    for (int at : counting_to(static_cast<int>(data.size())))
      all.push_back(world.async().recv(one_of(data, at), 1));
    actors::wait_all(all);
  });
}

TEST_CASE("many requests: collectives behind one that is mismatched") {
  check_verdict(actors::fault::mismatch, [](communicator& world, int count) {
    requests all;
    for (int at : counting_to(count))
      all.push_back(world.async().barrier(at == 10 && world.rank() == 1 ? "odd" : ""));
    actors::wait_all(all);
  });
}

TEST_CASE("among many claims, a call is refused just if it would share memory that is written") {
  run_world(job_of(1), [](communicator& world) {
    struct claim {
      std::size_t start;
      std::size_t end;
      bool writes;
      actors::request holder = {};
    };
    std::vector<char> memory(20'000);
    std::vector<claim> held;
    std::mt19937 random{static_cast<unsigned>(memory.size())};
    for (int step = 0; step < 3000; ++step) {
      std::size_t start = random() % (memory.size() - 200);
      claim next{start, start + 1 + random() % (random() % 4 == 0 ? 200 : 9), random() % 2 == 0};
      bool conflicts = std::ranges::any_of(held, [&](const claim& each) {
        return (each.writes || next.writes) && each.start < next.end && next.start < each.end;
      });
      std::span part = std::span{memory}.subspan(next.start, next.end - next.start);
      std::string refusal = refusal_of([&] {
        next.holder = next.writes ? world.async().recv(part, actors::no_rank)
                                  : world.async().send(part, actors::no_rank);
        held.push_back(std::move(next));
      });
      CHECK(text(refusal) == holds(conflicts ? "shares memory" : "no usage_error"));
      if (step % 4 == 3) {
        std::swap(held[random() % held.size()], held.back());
        held.back().holder.wait();
        held.pop_back();
      }
    }
    CHECK(held.size() > 300);
    for (claim& each : held)
      each.holder.wait();
  });
}

} // namespace
} // namespace many_requests
