#include "support/jobs.hpp"

#include <complex>

namespace values {
namespace {

using namespace support;

TEST_CASE("the value forms return what the buffer forms write") {
  run_everywhere({1, 2, 5, 11}, [](actors::communicator& world) {
    int me = world.rank();
    int size = world.size();
    int last = size - 1;
    ranks everyone(size);
    std::ranges::generate(everyone, [next = 0]() mutable { return next++; });

    CHECK(world.broadcast_value(me * 1.5, last) == last * 1.5);
    CHECK(world.all_reduce_value(me, actors::max) == last);
    CHECK(world.reduce_value(me + 1, actors::sum, last) ==
          (me == last ? std::optional{size * (size + 1) / 2} : std::nullopt));
    CHECK(world.scan_value(2, actors::sum) == 2 * me + 2);
    CHECK(world.exclusive_scan_value(2, actors::sum) == 2 * me);
    CHECK(world.all_gather_value(me) == everyone);
    CHECK(world.gather_value(me, last) == (me == last ? everyone : ranks{}));
    CHECK(world.scatter_value(me == last ? everyone : ranks{}, last) == me);
    CHECK(world.all_gather_value(me % 2 == 1).back() == (last % 2 == 1));
  });
}

TEST_CASE("strings and vectors of any length travel as values") {
  run_everywhere({1, 2, 5, 11}, [](actors::communicator& world) {
    auto word = [](int rank) {
      return std::string(rank == 1 ? 400'000 : 3 * rank, char('a' + rank));
    };
    std::vector<std::string> words(world.size());
    std::ranges::generate(words, [&, next = 0]() mutable { return word(next++); });
    for (int root : {0, world.size() / 2}) {
      bool is_root = world.rank() == root;
      CHECK((world.broadcast_value(word(world.rank()), root) == word(root)));
      CHECK((world.scatter_value(is_root ? words : decltype(words){}, root) == word(world.rank())));
      CHECK(
          (world.gather_value(word(world.rank()), root) == (is_root ? words : decltype(words){})));
    }
    CHECK((world.all_gather_value(word(world.rank())) == words));
    CHECK(world.broadcast_value(ranks(world.rank() + 2, 7), 0) == ranks{7, 7});
  });
}

TEST_CASE("exchange moves parcels of any size, within a process without copying them") {
  run_everywhere({1, 2, 3, 11, is_one_process() ? 70 : 18}, [](actors::communicator& world) {
    auto parcel = [](int from, int to) {
      return ranks((from + 2 * to) % 4 * std::size_t{100}, from * 100 + to);
    };
    std::vector<ranks> parcels;
    std::vector<std::uintptr_t> addresses;
    for (int to = 0; to < world.size(); ++to) {
      parcels.push_back(parcel(world.rank(), to));
      addresses.push_back(reinterpret_cast<std::uintptr_t>(parcels.back().data()));
    }
    std::vector<std::uintptr_t> origins(addresses.size());
    world.all_to_all(addresses, origins);

    std::vector<ranks> received = world.exchange(std::move(parcels));
    REQUIRE(received.size() == world.size());
    for (int from = 0; from < world.size(); ++from) {
      CHECK(received[from] == parcel(from, world.rank()));
      if (is_one_process())
        CHECK(reinterpret_cast<std::uintptr_t>(received[from].data()) == origins[from]);
    }
  });
}

TEST_CASE("integers match by size and sign, whatever they are called") {
  run_everywhere({2, 3}, [](actors::communicator& world) {
    auto swap_with_all = [&]<class Integer>(Integer own) {
      CHECK(world.all_reduce_value(own, actors::max) == world.size());
      std::vector<std::vector<Integer>> parcels(world.size(), std::vector<Integer>(own, own));
      parcels = world.exchange(std::move(parcels));
      CHECK(parcels.front() == std::vector<Integer>{1});
      CHECK(parcels[1] == std::vector<Integer>{2, 2});
    };
    if (world.rank() == 0)
      swap_with_all(1LL);
    else
      swap_with_all(std::int64_t{world.rank() + 1});
  });
}

TEST_CASE("each kind of number has its operators") {
  run_everywhere({4}, [](actors::communicator& world) {
    int me = world.rank();
    auto real = static_cast<float>(me);
    CHECK(world.all_reduce_value(me + 1, actors::prod) == 24);
    CHECK(world.all_reduce_value(std::int8_t(-me), actors::min) == -3);
    CHECK(world.all_reduce_value(std::uint8_t{200}, actors::sum) == 32);
    CHECK(world.all_reduce_value(me, actors::avg) == 1);
    CHECK(world.all_reduce_value(real, actors::avg) == 1.5F);
    CHECK(world.all_reduce_value(actors::f16{real}, actors::sum) == 6);
    CHECK(world.all_reduce_value(actors::f16{60000.0F}, actors::avg) == 60000);
    CHECK(world.all_reduce_value(actors::bf16{-real}, actors::min) == -3);
    CHECK(world.all_reduce_value(std::complex{0.0, 1.0 + me}, actors::prod) == 24.0);
    CHECK(world.all_reduce_value(me != 2, actors::logical_and) == false);
    CHECK(world.all_reduce_value(me == 2, actors::logical_or) == true);
    CHECK(world.all_reduce_value(me, actors::logical_xor) == 1);
    CHECK(world.all_reduce_value(1U << me, actors::bit_or) == 15);
    CHECK(world.all_reduce_value(12 + me, actors::bit_and) == 12);
    CHECK(world.all_reduce_value(me + 1, actors::bit_xor) == 4);
    CHECK(world.all_reduce_value(actors::located{me % 2, me}, actors::max_loc) ==
          actors::located{1, 1});
    CHECK(world.all_reduce_value(actors::located{-real, 10 - me}, actors::min_loc) ==
          actors::located{-3.0F, 7});
    CHECK(world.all_reduce_value(me, actors::reduce_op::max) == 3);
  });
}

TEST_CASE("an exclusive scan gives rank 0 the operator's identity") {
  run_everywhere({1, 3}, [](actors::communicator& world) {
    bool is_first = world.rank() == 0;
    CHECK(world.exclusive_scan_value(1.0, actors::min) == (is_first ? INFINITY : 1.0));
    CHECK(world.exclusive_scan_value(5, actors::max) == (is_first ? INT32_MIN : 5));
    CHECK(world.exclusive_scan_value(-1, actors::prod) == (world.rank() == 1 ? -1 : 1));
    CHECK(world.exclusive_scan_value(false, actors::logical_and) == is_first);
    CHECK(world.exclusive_scan_value(6, actors::user_op{"plus", std::plus<>{}}) ==
          (is_first ? 6 : 6 * world.rank()));
  });
}

TEST_CASE("run returns the ranks' results in order, and they need only be movable") {
  auto results = actors::run(job_of(5), [](actors::rank_context& self) {
    return std::make_unique<int>(self.world().rank() * 10);
  });
  REQUIRE(results.size() == 5);
  CHECK(*results[0] == 0);
  CHECK(*results[4] == 40);
}

} // namespace
} // namespace values
