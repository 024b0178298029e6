#include "support/jobs.hpp"

#include <latch>
#include <numeric>
#include <random>

namespace transfer {
namespace {

using namespace support;

ranks counting(std::size_t count, int first) {
  ranks all(count);
  std::iota(all.begin(), all.end(), first);
  return all;
}

constexpr std::array<std::size_t, 7> lengths{0, 1, 50, 51, 1025, 5000, 300'001};

TEST_CASE("messages of every size go round a ring") {
  run_everywhere({1, 2, 5}, [](actors::communicator& world) {
    int next = (world.rank() + 1) % world.size();
    int previous = (world.rank() + world.size() - 1) % world.size();
    for (std::size_t length : lengths) {
      ranks received(length);
      world.send_recv(counting(length, world.rank()), next, received, previous);
      CHECK((received == counting(length, previous)));
    }
  });
}

TEST_CASE("a receive of unknown length takes whatever is sent") {
  run_everywhere({2}, [](actors::communicator& world) {
    for (std::size_t length : lengths) {
      if (world.rank() == 0)
        world.send(counting(length, 3), 1, actors::tag{4}, "numbers");
      else
        CHECK((world.recv_value<ranks>(0, actors::tag{4}, "numbers") == counting(length, 3)));
    }
  });
}

TEST_CASE("a send does not complete before its receive is posted") {
  each_job({2}, [](const actors::options& options) {
    run_world(options, [](actors::communicator& world) {
      std::array data{world.rank() + 7};
      if (world.rank() == 0) {
        actors::request sending = world.async().send(data, 1);
        world.barrier();
        CHECK_FALSE(sending.test());
        world.barrier();
        sending.wait();
      } else {
        world.barrier();
        world.barrier();
        world.recv(data, 0);
        CHECK(data[0] == 7);
      }
    });
  });
}

TEST_CASE("messages with one tag keep their order, and other tags may pass them") {
  run_everywhere({2}, [](actors::communicator& world) {
    constexpr int each_tag = 100;
    std::vector<ranks> data(2 * std::size_t{each_tag});
    std::vector<actors::request> requests;
    for (int at = 0; at < 2 * each_tag; ++at) {
      // The sender alternates its tags, and the receiver takes all of tag 1 first.
      int message = world.rank() == 0 ? at : 2 * (at % each_tag) + (at < each_tag ? 1 : 0);
      data[message] = ranks(message % 3 * 40 + 1, world.rank() == 0 ? message : -1);
      actors::tag with{message % 2};
      requests.push_back(world.rank() == 0 ? world.async().send(data[message], 1, with)
                                           : world.async().recv(data[message], 0, with));
    }
    actors::wait_all(requests);
    for (int message = 0; message < 2 * each_tag; ++message)
      CHECK(data[message].back() == message);
  });
}

TEST_CASE("messages on different communicators do not meet") {
  run_everywhere({2}, [](actors::communicator& world) {
    actors::communicator reversed = world.split(0, -world.rank());
    std::array first{1};
    std::array second{2};
    if (world.rank() == 0) {
      actors::request sending = world.async().send(first, 1);
      reversed.send(second, 0);
      sending.wait();
    } else {
      reversed.recv(first, 1);
      world.recv(second, 0);
      CHECK(first[0] == 2);
      CHECK(second[0] == 1);
    }
  });
}

TEST_CASE("a group posted as one swaps halos, with no_rank at the edges") {
  run_everywhere({1, 2, 4}, [](actors::communicator& world) {
    int me = world.rank();
    int left = me > 0 ? me - 1 : actors::no_rank;
    int right = me + 1 < world.size() ? me + 1 : actors::no_rank;
    std::array cells{-1, 0, -1};
    std::span all{cells};
    actors::transfers halo;
    halo.send(all.subspan(1, 1), left).send(all.subspan(1, 1), right);
    halo.recv(all.first(1), left).recv(all.last(1), right);
    for (int step = 0; step < 3; ++step) {
      cells[1] = 10 * step + me;
      if (step == 1)
        world.async().post(halo, "halo").wait();
      else
        world.post(halo, "halo");
      CHECK(cells[0] == (left == actors::no_rank ? -1 : 10 * step + left));
      CHECK(cells[2] == (right == actors::no_rank ? -1 : 10 * step + right));
    }
    CHECK(world.recv_value<ranks>(actors::no_rank).empty());
  });
}

TEST_CASE("a send and a receive that differ name both ends, and nothing is written") {
  each_job({3}, [](const actors::options& options) {
    auto differ = [&](const std::string& field, const world_body& receive) {
      actors::group_error error = verdict_of(options, [&](actors::communicator& world) {
        if (world.rank() == 0)
          world.send(ranks(4, 9), 2, "cells");
        else if (world.rank() == 2)
          receive(world);
      });
      CHECK(error.kind() == actors::fault::mismatch);
      CHECK(error.suspects() == ranks{0, 2});
      CHECK(text(error.what()) == holds("they differ in: " + field + "\n"));
    };
    ranks four(4);
    ranks five(5);
    std::vector<float> floats(4);
    differ("count", [&](auto& world) { world.recv(five, 0, "cells"); });
    differ("element type", [&](auto& world) { world.recv(floats, 0, "cells"); });
    differ("label", [&](auto& world) { world.recv(four, 0, "edges"); });
    differ("tag", [&](auto& world) { world.recv(four, 0, actors::tag{7}, "cells"); });
    CHECK(four == ranks(4));
    CHECK(five == ranks(5));
    CHECK(floats == std::vector<float>(4));
  });
}

TEST_CASE("a receive from a rank that has returned names both ends") {
  each_job({3}, [](const actors::options& options) {
    actors::group_error error = verdict_of(options, [](actors::communicator& world) {
      if (world.rank() == 2)
        world.recv_value<ranks>(1);
    });
    CHECK(error.kind() == actors::fault::departed);
    CHECK(error.suspects() == ranks{1, 2});
  });
}

TEST_CASE("a verdict in the middle of large transfers leaves no end waiting and no buffer in use") {
  each_job({3}, [](const actors::options& options) {
    actors::group_error error = verdict_of(options, [](actors::communicator& world) {
      if (world.rank() == 2)
        throw std::runtime_error{"out of the blue"};
      for (;;) {
        std::vector<ranks> data(40, ranks(10'000));
        std::vector<actors::request> sends;
        for (ranks& each : data) {
          if (world.rank() == 0)
            sends.push_back(world.async().send(each, 1));
          else
            world.recv(each, 0);
        }
        actors::wait_all(sends);
      }
    });
    CHECK(error.suspects() == ranks{2});
  });
}

struct refusing_vector : ranks {
  static void resize(std::size_t /*count*/) { throw std::length_error{"no room"}; }
};

TEST_CASE("a container that cannot grow fails its rank and releases the sender") {
  each_job({2}, [](const actors::options& options) {
    for (std::size_t length : {1, 100'000}) {
      actors::group_error error = verdict_of(options, [&](actors::communicator& world) {
        if (world.rank() == 0)
          world.send(ranks(length), 1);
        else
          world.recv_value<refusing_vector>(0);
      });
      CHECK(error.suspects() == ranks{1});
      CHECK(text(error.what()) == holds("no room, in recv_value"));
    }
  });
}

TEST_CASE("a receive into a larger buffer returns the count, and leaves the rest alone") {
  run_everywhere({2}, [](actors::communicator& world) {
    for (std::size_t length : lengths) {
      if (world.rank() == 0) {
        world.send(counting(length, 3), 1);
        world.send(counting(length, 4), 1, actors::tag{2}, "exact");
        continue;
      }
      ranks room(lengths.back() + 9, -1);
      ranks expected = counting(length, 3);
      expected.resize(room.size(), -1);
      CHECK(world.recv_up_to(room, 0) == length);
      CHECK((room == expected));
      room.resize(length);
      CHECK(world.async().recv_up_to(room, 0, actors::tag{2}, "exact").get() == length);
      CHECK((room == counting(length, 4)));
    }
    CHECK(world.recv_up_to(ranks(3), actors::no_rank) == 0);
  });
}

TEST_CASE("a message that is too long for recv_up_to is a mismatch, and nothing is written") {
  each_job({2}, [](const actors::options& options) {
    ranks room(8);
    actors::group_error error = verdict_of(options, [&](actors::communicator& world) {
      if (world.rank() == 0)
        world.send(ranks(9, 1), 1);
      else
        world.recv_up_to(room, 0);
    });
    CHECK(error.kind() == actors::fault::mismatch);
    CHECK(text(error.what()) == holds("recv_up_to(i32[8], from 0)"));
    CHECK(text(error.what()) == holds("rank 0 sends 9 elements, and rank 1 has room for 8"));
    CHECK(room == ranks(8));

    error = verdict_of(options, [&](actors::communicator& world) {
      if (world.rank() == 0)
        world.send(std::vector<float>(2), 1);
      else
        world.recv_up_to(room, 0);
    });
    CHECK(text(error.what()) == holds("they differ in: element type\n"));
  });
}

TEST_CASE("a cancelled receive leaves its message to the next, and a matched one is delivered") {
  run_everywhere({1, 2}, [](actors::communicator& world) {
    int other = world.size() - 1 - world.rank();
    std::array untouched{-1};
    actors::request first = world.async().recv(untouched, other);
    actors::result<ranks> second = world.async().recv_value<ranks>(other);
    actors::result<ranks> third = world.async().recv_value<ranks>(other);
    CHECK(first.cancel());
    CHECK(first.test());
    CHECK(third.cancel());
    CHECK(text(refusal_of([&] { third.get(); })) == holds("its receive was cancelled"));
    world.barrier();
    world.send(counting(5000, 1), other);
    world.barrier();
    CHECK_FALSE(second.cancel());
    CHECK((second.get() == counting(5000, 1)));
    CHECK(untouched[0] == -1);
  });
}

TEST_CASE("cancel does not wait for a peer that makes no call, however many receives are posted") {
  each_job({2}, [](const actors::options& options) {
    std::latch cancelled{1};
    run_world(options, [&](actors::communicator& world) {
      if (world.rank() == 0) {
        cancelled.wait();
        world.send_value(7, 1);
        return;
      }
      std::vector<actors::result<int>> standing(300);
      for (actors::result<int>& each : standing)
        each = world.async().recv_value<int>(0);
      CHECK(standing.back().cancel());
      CHECK(std::ranges::all_of(standing, &actors::request::cancel));
      cancelled.count_down();
      CHECK(world.recv_value<int>(0) == 7);
    });
  });
}

TEST_CASE("receives that are cancelled while sends arrive lose no message and keep the order") {
  run_everywhere({2}, [](actors::communicator& world) {
    constexpr int messages = 200;
    auto message = [](int number) { return counting(number % 3 == 0 ? 3000 : 1, number); };
    if (world.rank() == 0) {
      for (int number = 0; number < messages; ++number)
        world.send(message(number), 1);
      return;
    }
    std::mt19937 random{13};
    for (int received = 0; received < messages;) {
      std::array<actors::result<ranks>, 3> posted;
      for (auto& each : posted)
        each = world.async().recv_value<ranks>(0);
      std::array<bool, 3> is_cancelled{};
      for (std::size_t first = random(), turn = 0; turn < 3; ++turn)
        is_cancelled[(first + turn) % 3] = posted[(first + turn) % 3].cancel();
      for (std::size_t at = 0; at < 3; ++at)
        if (!is_cancelled[at])
          CHECK((posted[at].get() == message(received++)));
    }
  });
}

TEST_CASE("a receive from a rank that has returned is no fault if it is cancelled") {
  each_job({3}, [](const actors::options& options) {
    run_world(options, [](actors::communicator& world) {
      if (world.rank() == 2) {
        outlast(std::chrono::milliseconds{300});
        world.send_value(5, 0);
      } else if (world.rank() == 0) {
        actors::result<int> never = world.async().recv_value<int>(1);
        actors::result<int> late = world.async().recv_value<int>(2);
        CHECK(actors::wait_any(never, late) == 1);
        CHECK(never.cancel());
      }
    });
  });
}

TEST_CASE("a rank that keeps testing a receive from a rank that has returned gets a verdict") {
  actors::options options = job_of(2);
  options.timeout = std::chrono::milliseconds{50};
  actors::group_error error = verdict_of(options, [](actors::communicator& world) {
    if (world.rank() == 0)
      for (actors::result<int> never = world.async().recv_value<int>(1); !never.test();) {
      }
  });
  CHECK(error.suspects() == ranks{0, 1});
  CHECK(error.kind() == actors::fault::departed);
}

TEST_CASE("a verdict ends ranks that are in the middle of cancelling") {
  each_job({3}, [](const actors::options& options) {
    actors::group_error error = verdict_of(options, [](actors::communicator& world) {
      if (world.rank() == 2)
        throw std::runtime_error{"out of the blue"};
      while (world.async().recv_value<int>(1 - world.rank()).cancel()) {
      }
    });
    CHECK(error.suspects() == ranks{2});
  });
}

TEST_CASE("a coroutine cancels with co_await") {
  each_job({2}, [](const actors::options& options) {
    actors::run(options, [](actors::rank_context& self) -> actors::task<> {
      actors::async_communicator world = self.world().async();
      actors::result<int> standing = world.recv_value<int>(1 - world.rank());
      CHECK(text(refusal_of([&] { standing.cancel(); })) == holds("async_cancel()"));
      bool is_cancelled = co_await standing.async_cancel();
      CHECK(is_cancelled);
    });
  });
}

TEST_CASE("only a receive can be cancelled") {
  run_world(job_of(1), [](actors::communicator& world) {
    actors::request sending = world.async().send_value(1, 0);
    CHECK(text(refusal_of([&] { sending.cancel(); })) == holds("for one receive"));
    CHECK(world.recv_value<int>(0) == 1);
    sending.wait();
    CHECK_FALSE(actors::request{}.cancel());
  });
}

} // namespace
} // namespace transfer
