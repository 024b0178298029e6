#include "support/jobs.hpp"

#include <numeric>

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

} // namespace
} // namespace transfer
