// What every transport must do with the collectives on buffers.

#include "support/jobs.hpp"

#include <numeric>

namespace conformance {
namespace {

using namespace support;
using numbers = std::vector<std::int64_t>;

/// What `rank` has at `index`; no two are alike.
std::int64_t item(int rank, std::size_t index) {
  return 1'000'003LL * (rank + 1) + 7 * static_cast<std::int64_t>(index);
}

numbers items(int rank, std::size_t count, std::size_t first = 0) {
  numbers all(count);
  for (std::size_t index = 0; index < count; ++index)
    all[index] = item(rank, first + index);
  return all;
}

/// The sum of the items of the ranks below `end`.
numbers totals(int end, std::size_t count, std::size_t first = 0) {
  numbers all(count);
  for (std::size_t index = 0; index < count; ++index)
    all[index] =
        1'000'003LL * end * (end + 1) / 2 + 7LL * end * static_cast<std::int64_t>(first + index);
  return all;
}

numbers joined(int size, const std::function<numbers(int)>& part) {
  numbers all;
  for (int rank = 0; rank < size; ++rank)
    std::ranges::copy(part(rank), std::back_inserter(all));
  return all;
}

/// Runs `test` with counts on both sides of each threshold: nothing, a cache line, the board's
/// payload, a fold block and a step.
void at_every_size(const std::function<void(actors::communicator&, std::size_t count)>& test,
                   fold_order order = fold_order::any) {
  run_everywhere(
      {1, 2, 3, 5, 11},
      [&](actors::communicator& world) {
        for (std::size_t count : {0, 1, 7, 128, 129, 1500, 2049, 70'001}) {
          if (count * world.size() > (is_sanitized ? 250'000 : 400'000))
            count = 9001;
          with_note(std::to_string(count) + " elements", [&] { test(world, count); });
        }
      },
      order);
}

/// Uneven counts, with a zero among them.
std::vector<std::size_t> uneven(int size, std::size_t count, int shift = 0) {
  std::vector<std::size_t> sizes(size);
  for (int rank = 0; rank < size; ++rank)
    sizes[rank] = count * ((rank + shift + 1) % 3) / 2;
  return sizes;
}

std::size_t before(const std::vector<std::size_t>& sizes, int rank) {
  return std::reduce(sizes.begin(), sizes.begin() + rank);
}

TEST_CASE("no rank leaves a barrier before all have entered it") {
  each_job({1, 2, 3, 11}, [](const actors::options& options) {
    std::atomic<int> entered = 0;
    run_world(options, [&](actors::communicator& world) {
      for (int round = 1; round <= 50; ++round) {
        ++entered;
        world.barrier();
        CHECK(entered >= round * world.size());
      }
    });
  });
}

TEST_CASE("broadcast copies the root's data, from any root") {
  at_every_size([](actors::communicator& world, std::size_t count) {
    for (int root : {0, world.size() / 2, world.size() - 1}) {
      numbers data = items(world.rank(), count);
      world.broadcast(data, root);
      CHECK(data == items(root, count));

      const numbers in = items(world.rank(), world.rank() == root ? count : 0, 5);
      world.broadcast(in, data, root);
      CHECK(data == items(root, count, 5));
    }
  });
}

TEST_CASE("reduce writes only on the root") {
  at_every_size([](actors::communicator& world, std::size_t count) {
    for (int root : {0, world.size() - 1}) {
      bool is_root = world.rank() == root;
      numbers data = items(world.rank(), count);
      numbers out(is_root ? count : 3, -1);
      world.reduce(data, out, actors::sum, root);
      CHECK(out == (is_root ? totals(world.size(), count) : numbers(3, -1)));
      world.reduce(data, actors::sum, root);
      CHECK(data == (is_root ? totals(world.size(), count) : items(world.rank(), count)));
    }
  });
}

TEST_CASE("all_reduce gives every rank the total, in place and out of place") {
  at_every_size([](actors::communicator& world, std::size_t count) {
    numbers data = items(world.rank(), count);
    numbers out(count);
    world.all_reduce(data, out, actors::sum);
    CHECK(out == totals(world.size(), count));
    CHECK(data == items(world.rank(), count));
    world.all_reduce(data, actors::sum);
    CHECK(data == out);
  });
}

TEST_CASE("all_gather joins the parts in rank order, also in place") {
  at_every_size([](actors::communicator& world, std::size_t count) {
    numbers expected = joined(world.size(), [&](int rank) { return items(rank, count); });
    numbers all(expected.size());
    world.all_gather(items(world.rank(), count), all);
    CHECK(all == expected);

    std::ranges::fill(all, -1);
    std::span own = std::span{all}.subspan(world.rank() * count, count);
    std::ranges::copy(items(world.rank(), count), own.begin());
    world.all_gather(own, all);
    CHECK(all == expected);
  });
}

TEST_CASE("all_gather_v and gather_v join parts of different lengths") {
  at_every_size([](actors::communicator& world, std::size_t count) {
    std::vector<std::size_t> sizes = uneven(world.size(), count);
    numbers expected = joined(world.size(), [&](int rank) { return items(rank, sizes[rank]); });
    numbers mine = items(world.rank(), sizes[world.rank()]);
    numbers all(expected.size());
    world.all_gather_v(mine, all, sizes);
    CHECK(all == expected);

    int root = world.size() - 1;
    std::ranges::fill(all, -1);
    world.gather_v(mine, all, world.rank() == root ? actors::counts{sizes} : actors::counts{},
                   root);
    CHECK(all == (world.rank() == root ? expected : numbers(all.size(), -1)));
  });
}

TEST_CASE("reduce_scatter leaves each rank its part of the total, also in place") {
  at_every_size([](actors::communicator& world, std::size_t count) {
    numbers in = items(world.rank(), count * world.size());
    numbers expected = totals(world.size(), count, world.rank() * count);
    numbers out(count);
    world.reduce_scatter(in, out, actors::sum);
    CHECK(out == expected);

    std::span own = std::span{in}.subspan(world.rank() * count, count);
    world.reduce_scatter(in, own, actors::sum);
    CHECK(std::ranges::equal(own, expected));
  });
}

TEST_CASE("reduce_scatter_v and scatter_v hand out parts of different lengths") {
  at_every_size([](actors::communicator& world, std::size_t count) {
    std::vector<std::size_t> sizes = uneven(world.size(), count);
    numbers in = items(world.rank(), before(sizes, world.size()));
    numbers out(sizes[world.rank()]);
    world.reduce_scatter_v(in, out, sizes, actors::sum);
    CHECK(out == totals(world.size(), out.size(), before(sizes, world.rank())));

    int root = world.size() / 2;
    world.scatter_v(in, out, world.rank() == root ? actors::counts{sizes} : actors::counts{}, root);
    CHECK(out == items(root, out.size(), before(sizes, world.rank())));
  });
}

TEST_CASE("gather and scatter ignore the whole buffer off the root") {
  at_every_size([](actors::communicator& world, std::size_t count) {
    for (int root : {0, world.size() - 1}) {
      bool is_root = world.rank() == root;
      numbers all(is_root ? count * world.size() : 1, -1);
      world.gather(items(world.rank(), count), all, root);
      CHECK(all == (is_root ? joined(world.size(), [&](int rank) { return items(rank, count); })
                            : numbers{-1}));
      numbers mine(count);
      world.scatter(all, mine, root);
      CHECK(mine == items(world.rank(), count));
    }
  });
}

TEST_CASE("all_to_all transposes the parts") {
  at_every_size([](actors::communicator& world, std::size_t count) {
    numbers out(count * world.size());
    world.all_to_all(items(world.rank(), out.size()), out);
    CHECK(out ==
          joined(world.size(), [&](int rank) { return items(rank, count, world.rank() * count); }));
  });
}

TEST_CASE("all_to_all_v takes another count for every pair") {
  at_every_size([](actors::communicator& world, std::size_t count) {
    auto given_by = [&](int rank) { return uneven(world.size(), count, 2 * rank); };
    std::vector<std::size_t> taken(world.size());
    for (int rank = 0; rank < world.size(); ++rank)
      taken[rank] = given_by(rank)[world.rank()];
    std::vector<std::size_t> given = given_by(world.rank());
    numbers out(before(taken, world.size()));
    world.all_to_all_v(items(world.rank(), before(given, world.size())), given, out, taken);
    CHECK(out == joined(world.size(), [&](int rank) {
            return items(rank, taken[rank], before(given_by(rank), world.rank()));
          }));
  });
}

TEST_CASE("scans give running totals, in place and out of place") {
  at_every_size([](actors::communicator& world, std::size_t count) {
    numbers data = items(world.rank(), count);
    numbers out(count, -1);
    world.exclusive_scan(data, out, actors::sum);
    CHECK(out == totals(world.rank(), count));
    world.scan(data, out, actors::sum);
    CHECK(out == totals(world.rank() + 1, count));
    world.scan(data, actors::sum);
    CHECK(data == out);
    data = items(world.rank(), count);
    world.exclusive_scan(data, actors::sum);
    CHECK(data == totals(world.rank(), count));
  });
}

TEST_CASE("a float sum that depends on order has the bits of the fold in rank order") {
  at_every_size(
      [](actors::communicator& world, std::size_t count) {
        auto value = [](int rank, std::size_t index) {
          return std::array{1e8F, 0.7F, -1e8F, 3.3F, 1e-3F}[(rank + index) % 5];
        };
        std::vector<float> data(count);
        std::vector<float> expected(count);
        for (std::size_t index = 0; index < count; ++index) {
          data[index] = value(world.rank(), index);
          for (int rank = 0; rank < world.size(); ++rank)
            expected[index] += value(rank, index);
        }
        std::vector<float> at_root = data;
        world.reduce(at_root, actors::sum, world.size() - 1);
        world.all_reduce(data, actors::sum);
        CHECK(data == expected);
        CHECK((world.rank() != world.size() - 1 || at_root == expected));
      },
      fold_order::by_rank);
}

TEST_CASE("in whatever order floats are summed, every rank gets the same bits") {
  at_every_size([](actors::communicator& world, std::size_t count) {
    std::vector<float> data(count);
    for (std::size_t index = 0; index < count; ++index)
      data[index] = std::array{1e8F, 0.7F, -1e8F, 3.3F, 1e-3F}[(world.rank() + index) % 5];
    world.all_reduce(data, actors::sum);
    CHECK(world.broadcast_value(data, 0) == data);
  });
}

TEST_CASE("a user's operator need not commute") {
  struct affine {
    std::uint32_t scale;
    std::uint32_t shift;
    std::uint32_t spare;
  };
  auto compose = [](const affine& first, const affine& then) {
    return affine{first.scale * then.scale, first.shift * then.scale + then.shift, 0};
  };
  at_every_size([&](actors::communicator& world, std::size_t count) {
    auto own = [](int rank) { return affine{3U + 2 * rank, 1U + rank, 0}; };
    affine expected = own(0);
    for (int rank = 1; rank < world.size(); ++rank)
      expected = compose(expected, own(rank));
    std::vector<affine> data(count, own(world.rank()));
    world.all_reduce(data, actors::user_op{"compose", compose});
    CHECK(std::ranges::count(data, expected.shift, &affine::shift) == count);
  });
}

TEST_CASE("an element may be larger than any block that the library works in") {
  using large = std::array<std::uint8_t, 300'000>;
  run_everywhere({2, 3, 9}, [](actors::communicator& world) {
    std::vector<large> data(2);
    data[1].back() = static_cast<std::uint8_t>(world.rank() + 1);
    world.all_reduce(data, actors::user_op{"last byte", [](large total, const large& next) {
                                             total.back() += next.back();
                                             return total;
                                           }});
    CHECK(data[1].back() == world.size() * (world.size() + 1) / 2);
  });
}

} // namespace
} // namespace conformance
