#include "patterns/sides.hpp"

#include <latch>
#include <numeric>
#include <set>

namespace overlap_tests {
namespace {

using namespace support;
using namespace actors;

/// Copies a chunk to its place in `copy`, on the chunk's stream.
void copy_chunk(device_context& device, const chunk& part, const buffer& copy) {
  buffer place = copy.slice(part.first, part.data.shape().front());
  if (place.memory() == memory_kind::device)
    place = buffer::view(place.device<int>().on(part.data.stream()));
  device.copy(part.data, place);
}

TEST_CASE("a streamed all-gather hands over each chunk once, its own first, on its own stream") {
  run_on_each_side({1, 2, 5}, [](communicator& world, device_context& device) {
    std::vector<std::size_t> rows{2, 3, 0, 1, 700};
    rows.resize(world.size());
    std::size_t first = std::reduce(rows.begin(), rows.begin() + world.rank());
    std::size_t total = std::reduce(rows.begin(), rows.end());
    buffer mine = device.from_host(counting(3 * rows[world.rank()], static_cast<int>(3 * first)));
    for (gather_route route : {gather_route::broadcasts, gather_route::ring}) {
      buffer all = device.allocate<int>({total, 3});
      buffer seen = device.full({total, 3}, -1);
      ranks sources;
      std::set<stream_handle> streams{all.stream()};
      streamed_all_gather(device, world, mine, all, rows, route, [&](const chunk& part) {
        copy_chunk(device, part, seen);
        sources.push_back(part.source);
        streams.insert(part.data.stream());
      });
      CHECK(device.to_host<int>(all) == counting(3 * total, 0));
      CHECK(device.to_host<int>(seen) == counting(3 * total, 0));
      CHECK(sources.size() == rows.size() - std::ranges::count(rows, 0));
      CHECK((mine.size() == 0 || sources.front() == world.rank()));
      CHECK(streams.size() == (all.memory() == memory_kind::device ? sources.size() + 1 : 1));
    }
  });
}

TEST_CASE("the other chunks travel while a rank works on its first") {
  for (gather_route route : {gather_route::broadcasts, gather_route::ring}) {
    std::latch rank_1_is_done{1};
    run_on_cpu(2, [&](communicator& world, device_context& device) {
      std::vector<std::size_t> rows{100'000, 100'000};
      buffer all = device.full({200'000}, world.rank());
      streamed_all_gather(device, world, all.slice(rows[0] * world.rank(), rows[0]), all, rows,
                          route, [&](const chunk&) {
                            if (world.rank() == 0)
                              rank_1_is_done.wait();
                          });
      if (world.rank() == 1)
        rank_1_is_done.count_down();
      CHECK(std::ranges::count(all.host<int>(), 1) == 100'000);
    });
  }
}

TEST_CASE("a chunked all-reduce combines what is filled in, and hands over the results") {
  run_on_each_side({1, 3}, [](communicator& world, device_context& device) {
    for (auto [rows, chunk_rows] : {std::pair<std::size_t, std::size_t>{41, 2}, {3, 5}, {0, 1}}) {
      buffer terms = device.from_host(counting(2 * rows, world.rank())).reshape({rows, 2});
      buffer data = device.allocate<int>({rows, 2});
      buffer seen = device.full({rows, 2}, -1);
      chunked_all_reduce(
          device, world, data, max, chunk_rows,
          [&](const chunk& part) {
            device.copy(terms.slice(part.first, part.data.shape().front()), part.data);
          },
          [&](const chunk& part) { copy_chunk(device, part, seen); });
      CHECK(device.to_host<int>(data) == counting(2 * rows, world.size() - 1));
      CHECK(device.to_host<int>(seen) == counting(2 * rows, world.size() - 1));
    }
  });
}

TEST_CASE("a chunked exchange hands over parcels of any lengths in order") {
  run_on_each_side({1, 2, 5}, [](communicator& world, device_context& device) {
    auto parcel = [](int from, int to) {
      int length = (from * 7 + to * 5 + 9) % 4 * (from == 1 ? 9 : 2);
      return counting(length, 1000 * from + 100 * to);
    };
    std::vector<buffer> parcels;
    std::vector<buffer> seen;
    for (int peer = 0; peer < world.size(); ++peer) {
      parcels.push_back(device.from_host(parcel(world.rank(), peer)));
      seen.push_back(device.full({parcel(peer, world.rank()).size()}, -1));
    }
    std::vector<std::size_t> reached(parcels.size());
    std::vector<buffer> received =
        chunked_exchange(device, world, parcels, 4, [&](const chunk& part) {
          CHECK(part.first == std::exchange(reached[part.source], part.first + 4));
          copy_chunk(device, part, seen[part.source]);
        });
    for (int peer = 0; peer < world.size(); ++peer) {
      CHECK(device.to_host<int>(received[peer]) == parcel(peer, world.rank()));
      CHECK(device.to_host<int>(seen[peer]) == parcel(peer, world.rank()));
    }
  });
}

TEST_CASE("a rank that takes another route is the suspect") {
  group_error error = verdict_in([] {
    run_on_cpu(3, [](communicator& world, device_context& device) {
      streamed_all_gather(device, world, device.full({1}, 0), device.full({3}, 0),
                          std::vector<std::size_t>(3, 1),
                          world.rank() == 1 ? gather_route::ring : gather_route::broadcasts, {});
    });
  });
  CHECK(error.suspects() == ranks{1});
  CHECK(text(error.what()) == holds("they differ in: route"));
}

TEST_CASE("a rank whose work on a chunk throws has failed, with its message") {
  group_error error = verdict_in([] {
    run_on_cpu(3, [](communicator& world, device_context& device) {
      auto fill = [&](const chunk& part) {
        if (world.rank() == 2 && part.first == 5)
          throw std::runtime_error{"no more rows"};
      };
      chunked_all_reduce(device, world, device.full({9}, 0), sum, 1, fill, {});
    });
  });
  CHECK(error.kind() == fault::failed);
  CHECK(error.suspects() == ranks{2});
  CHECK(text(error.what()) == holds("no more rows"));
}

TEST_CASE("chunks that cannot be are refused with the cause") {
  run_on_cpu(1, [](communicator& world, device_context& device) {
    buffer data = device.full({3}, 0);
    auto gather = [&](const buffer& mine, const std::vector<std::size_t>& rows) {
      return text(refusal_of(
          [&] { streamed_all_gather(device, world, mine, data, rows, gather_route::ring, {}); }));
    };
    CHECK(gather(data, {1, 2}) == holds("one count for each of 1 ranks"));
    CHECK(gather(data, {2}) == holds("do not add up"));
    CHECK(gather(data.slice(0, 2), {3}) == holds("has 2 elements, but needs 3"));
    CHECK(text(refusal_of([&] { chunked_all_reduce(device, world, data, sum, 0, {}, {}); })) ==
          holds("at least one row"));
    CHECK(text(refusal_of([&] { chunked_exchange(device, world, {data}, 0, {}); })) ==
          holds("at least one element"));
    CHECK(text(refusal_of([&] { chunked_exchange(device, world, {}, 1, {}); })) ==
          holds("one parcel for each"));
  });
}

} // namespace
} // namespace overlap_tests
