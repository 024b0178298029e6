#include "support/jobs.hpp"

#include <map>
#include <thread>

namespace inboxes {
namespace {

using namespace support;

struct numbered {
  std::int64_t number;
  std::int64_t hops;
};

struct note {
  std::int64_t number;
  std::string text;
};

struct lookup {
  std::string key;
};

template <class Message>
concept sendable = requires(actors::inbox<numbered> box, Message message) { box.send(0, message); };

static_assert(sendable<numbered> && !sendable<note> && !sendable<int>);

TEST_CASE("messages of all sizes arrive once and in order, also a rank's own") {
  run_everywhere({1, 2, 5}, [](actors::communicator& world) {
    constexpr std::int64_t count = 5000;
    auto length_of = [](std::int64_t number) { return number == 700 ? 600'000 : number % 90; };
    actors::inbox<numbered, note> box{world, "mixed"};
    std::vector<std::int64_t> next(world.size());
    int wrong = 0;
    box.on([&](numbered message, int from) { wrong += message.number != next[from]++ ? 1 : 0; });
    box.on([&](const note& message, int from) {
      wrong += message.number != next[from]++ ? 1 : 0;
      wrong += message.text != std::string(length_of(message.number), 'x') ? 1 : 0;
    });
    for (std::int64_t number = 0; number < count; ++number) {
      for (int to = 0; to < world.size(); ++to) {
        if (number % 7 == 0)
          box.send(to, note{number, std::string(length_of(number), 'x')});
        else
          box.send(to, numbered{number, 0});
      }
    }
    box.until_quiet();
    CHECK(wrong == 0);
    CHECK(std::ranges::count(next, count) == world.size());
  });
}

TEST_CASE("until_quiet waits out what handlers send, and no message of the next round") {
  run_everywhere({1, 2, 3, 9}, [](actors::communicator& world) {
    actors::inbox<numbered> box{world};
    std::int64_t round = 0;
    int handled = 0;
    int strays = 0;
    box.on([&](const numbered& message) {
      ++handled;
      strays += message.number != round ? 1 : 0;
      for (int step = 1; message.hops > 0 && step <= 2; ++step)
        box.send((world.rank() + step) % world.size(), numbered{message.number, message.hops - 1});
    });
    for (int expected = 0; round < 12; ++round) {
      if (world.rank() == round % world.size())
        box.send(0, numbered{round, round % 6});
      box.until_quiet();
      expected += (2 << round % 6) - 1;
      if (round % 4 == 3)
        CHECK(world.all_reduce_value(handled, actors::sum) == expected);
    }
    box.until_quiet("with nothing sent");
    CHECK(strays == 0);
  });
}

TEST_CASE("an ask yields what the handler returns, and its wait answers others") {
  run_everywhere({1, 2, 4}, [](actors::communicator& world) {
    actors::inbox<lookup, int, char> box{world, "table"};
    std::map<std::string, ranks> table{{"own", {world.rank(), 7}}};
    int total = 0;
    box.on([&](const lookup& message) -> const ranks& { return table.at(message.key); });
    box.on([&](int number) { return total += number; });
    box.on([](char /*letter*/) {});
    int next = (world.rank() + 1) % world.size();
    CHECK(box.ask<ranks>(next, lookup{"own"}).get() == ranks{next, 7});
    box.send(next, 100);
    box.ask<void>(next, 'a').get();

    std::vector<actors::result<int>> sums;
    sums.reserve(50);
    while (sums.size() < 50)
      sums.push_back(box.ask<int>(next, 1));
    CHECK(sums.back().get() == 150);
    actors::wait_all(sums);
    CHECK(sums.front().get() == 101);

    actors::result<int> tested = box.ask<int>(next, 1);
    while (!tested.test()) {
    }
    actors::result<int> late = box.ask<int>(next, 1);
    box.until_quiet();
    CHECK(late.test());
    CHECK(late.get() == 152);
  });
}

TEST_CASE("a wait for a reply and another request answers asks until both are over") {
  run_everywhere({2}, [](actors::communicator& world) {
    actors::inbox<int> box{world};
    box.on([](int number) { return number; });
    if (world.rank() == 0) {
      actors::result<int> reply = box.ask<int>(1, 1);
      actors::result<int> sent = world.async().recv_value<int>(1);
      actors::wait_all(reply, sent);
      CHECK(sent.get() == 3);
    } else {
      while (box.poll() == 0) {
      }
      int first = box.ask<int>(0, 1).get();
      world.send_value(first + box.ask<int>(0, 2).get(), 0);
    }
    box.until_quiet();
  });
}

TEST_CASE("a sender has its whole window, whatever was handled before") {
  run_everywhere({2}, [](actors::communicator& world) {
    actors::inbox<std::string> box{world, {.window = 8'000'000}};
    std::size_t handled = 0;
    box.on([&](const std::string& /*message*/) { ++handled; });
    for (int count : {19, 159}) {
      for (int each = 0; world.rank() == 0 && each < count; ++each)
        box.send(1, std::string(50'000, 'x'));
      world.barrier();
      box.until_quiet();
    }
    CHECK(handled == (world.rank() == 0 ? 0 : 178));
  });
}

TEST_CASE("a handler can ask another rank, and no other handler runs meanwhile") {
  run_everywhere({2, 3}, [](actors::communicator& world) {
    actors::inbox<int, char> box{world};
    int depth = 0;
    int total = 0;
    box.on([](char letter) { return letter - 'a'; });
    box.on([&](int /*number*/) {
      CHECK(++depth == 1);
      total += box.ask<int>(1, 'c').get();
      CHECK(box.poll() == 0);
      CHECK(text(refusal_of([&] { world.barrier(); })) == holds("a handler may send and ask"));
      CHECK(text(refusal_of([&] { box.on([](char) {}); })) == holds("cannot set a handler"));
      --depth;
    });
    for (int each = 0; each < 3; ++each)
      box.send(0, each);
    box.until_quiet();
    CHECK(total == (world.rank() == 0 ? 6 * world.size() : 0));
  });
}

TEST_CASE(
    "the last messages leave while their sender waits elsewhere, and only poll handles them") {
  run_everywhere({2}, [](actors::communicator& world) {
    actors::inbox<int> box{world};
    int last = 0;
    box.on([&](int number) { last = number; });
    for (int count : {1, 3, 40'000}) {
      last = 0;
      world.barrier();
      for (int number = 1; world.rank() == 0 && number <= count; ++number)
        box.send(1, number);
      world.barrier();
      CHECK(last == 0);
      std::size_t handled = 0;
      while (world.rank() == 1 && last != count)
        handled += box.poll();
      CHECK(handled == last);
    }
    world.barrier();
  });
}

TEST_CASE("a sender gets no further than a window ahead of its receiver") {
  each_job({2}, [](const actors::options& options) {
    constexpr std::size_t window = 100'000;
    std::atomic<std::int64_t> sent_so_far = 0;
    std::atomic<std::int64_t> handled = 0;
    run_world(options, [&](actors::communicator& world) {
      actors::inbox<numbered> box{world, {.window = window}};
      box.on([&](numbered /*message*/) { ++handled; });
      std::int64_t lead = 0;
      for (std::int64_t sent = 1; world.rank() == 0 && sent <= 100'000; ++sent) {
        box.send(1, numbered{});
        sent_so_far = sent;
        lead = std::max(lead, sent - handled);
      }
      while (world.rank() == 1 && sent_so_far * sizeof(numbered) < window / 2)
        std::this_thread::yield();
      box.until_quiet();
      CHECK(lead * sizeof(numbered) <= window + window / 8 + (32U << 10U));
    });
    CHECK(handled == 100'000);
  });
}

TEST_CASE(
    "inboxes on several communicators keep their messages apart, and count ranks as those do") {
  run_everywhere({4}, [](actors::communicator& world) {
    actors::communicator half = world.split(world.rank() % 2, -world.rank());
    actors::inbox<int, double> wide{world};
    actors::inbox<int> opened{half};
    actors::inbox<int> narrow = std::move(opened);
    double total = 0;
    ranks senders;
    wide.on([&](auto number) { total += number; });
    narrow.on([&](int sender, int from) { senders = {sender, from}; });
    wide.send(world.rank() ^ 1, 1);
    wide.send(world.rank() ^ 2, 0.5);
    narrow.send(1 - half.rank(), world.rank());
    narrow.until_quiet();
    CHECK(total == 0);
    wide.until_quiet();
    CHECK(total == 1.5);
    CHECK(senders == ranks{world.rank() ^ 2, 1 - half.rank()});
    CHECK(text(refusal_of([&] { narrow.send(2, 0); })) == holds("rank 2 is out of range"));
    // NOLINTNEXTLINE(bugprone-use-after-move, clang-analyzer-cplusplus.Move)
    CHECK(text(refusal_of([&] { opened.send(0, 0); })) == holds("moved from"));
  });
}

TEST_CASE("a buffer arrives as a copy with its shape, as a message or a reply") {
  each_job({2}, [](const actors::options& options) {
    run_apart(options, [](actors::rank_context& self) {
      using tile = actors::with_buffer<std::string>;
      actors::inbox<tile, actors::buffer> box{self.world()};
      actors::buffer kept;
      box.on([&](const tile& message) {
        CHECK(message.value == "corner");
        kept = message.data;
      });
      box.on([&](const actors::buffer& empty) { return tile{std::to_string(empty.size()), kept}; });
      int me = self.world().rank();
      actors::buffer own = self.device().full({300, 70}, me, actors::memory_kind::host);
      box.send(1 - me, tile{"corner", own});
      own.host<int>().back() = -1;
      tile back = box.ask<tile>(1 - me, actors::buffer{}).get();
      box.until_quiet();
      CHECK(back.value == "0");
      CHECK(back.data.shape() == own.shape());
      CHECK(std::ranges::count(back.data.host<int>(), me) == 300 * 70);
    });
  });
}

actors::task<int> pass_round(actors::rank_context& self) {
  actors::communicator& world = self.world();
  actors::inbox<numbered, int> box{world, {.window = 1000}, "ring"};
  int next = (world.rank() + 1) % world.size();
  int handled = 0;
  box.on([&](int number) { return number + world.rank(); });
  box.on([&](numbered message) {
    ++handled;
    if (message.hops > 0)
      box.send(next, numbered{0, message.hops - 1});
  });
  box.send(next, numbered{0, 9});
  int answer = co_await box.ask<int>(next, 100);
  CHECK(answer == 100 + next);
  for (int each = 0; each < 5000; ++each)
    co_await box.async().send(next, numbered{0, 0});
  CHECK(text(refusal_of([&] { box.until_quiet(); })) == holds("co_await"));
  co_await box.async().until_quiet();
  co_return handled;
}

TEST_CASE("coroutine ranks send, ask and wait for quiet, in one process and in several") {
  auto play = [](const actors::options& options) {
    ranks counts = actors::run(options, pass_round);
    CHECK(std::ranges::count(counts, 5010) == options.ranks);
  };
  each_job({1, 2, 20}, play);
  for (const std::exception_ptr& thrown : in_each_process(tickets_for(job_of(1), {3, 1, 2}), play))
    CHECK(thrown == nullptr);
}

} // namespace
} // namespace inboxes
