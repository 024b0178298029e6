// Calls on device memory. Results are compared with those of the same call on host memory.

#include "device/buffer_access.hpp"
#include "device/cuda/entry_points.hpp"
#include "device/each_job.hpp"

#include <numeric>

using namespace actors;
using namespace support;

namespace {

std::vector<int> counting(std::size_t count, int first) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

using two_buffer_call = std::function<void(const buffer& in, const buffer& out)>;

/// Makes `call` on copies of `in` and `out` on each side, and compares all the bytes afterwards.
void compare_sides(const gpu_rank& rank, std::string_view name, const buffer& in, const buffer& out,
                   const two_buffer_call& call) {
  std::vector<std::vector<std::byte>> results;
  for (memory_kind side : {memory_kind::host, memory_kind::device}) {
    std::array buffers{rank.device.clone(in, side), rank.device.clone(out, side)};
    call(buffers[0], buffers[1]);
    std::vector<std::byte>& bytes = results.emplace_back();
    for (const buffer& each : buffers) {
      buffer back = rank.device.clone(each, memory_kind::host);
      const std::byte* first = detail::buffer_access::data(back);
      bytes.insert(bytes.end(), first, first + back.size_bytes());
    }
  }
  CHECK_MESSAGE(results[0] == results[1], std::string{name}, " differs on rank ", rank.me);
}

using span = detail::placed_span<int>;

void compare(const gpu_rank& rank, const char* name, std::size_t in_count, std::size_t out_count,
             const std::function<void(span in, span out)>& call) {
  compare_sides(rank, name,
                rank.device.from_host(counting(in_count, 100 * rank.me), memory_kind::host),
                rank.device.full({out_count}, -1, memory_kind::host),
                [&](const buffer& in, const buffer& out) { call(in.as<int>(), out.as<int>()); });
}

span part(span whole, std::size_t first, std::size_t count) {
  return {{whole.data() + first, count, whole.stream()}, whole.memory};
}

// The values are small whole numbers, so that no order of folding rounds.
template <class T>
void compare_reductions(const gpu_rank& rank, std::initializer_list<reduce_op> ops) {
  buffer in = rank.device.allocate<T>({3}, memory_kind::host);
  for (int at = 0; at < 3; ++at)
    in.host<T>()[at] = static_cast<T>(static_cast<float>((rank.me + at) % 4 == 0 ? 2 : at % 2));
  for (reduce_op op : ops) {
    if (op == reduce_op::avg && !std::has_single_bit(static_cast<unsigned>(rank.size)))
      continue;
    compare_sides(rank, detail::facts_of(in.type()).name, in, in,
                  [&](const buffer& first, const buffer& second) {
                    rank.world.all_reduce(first.as<T>(), op);
                    if (op != reduce_op::avg)
                      rank.world.exclusive_scan(second.as<T>(), op);
                  });
  }
}

} // namespace

TEST_SUITE_BEGIN("gpus");

TEST_CASE("a sum on the GPUs is right on every rank") {
  on_each_job([](gpu_rank& rank) {
    buffer data = rank.put({rank.me, 1, -2 * rank.me});
    rank.world.all_reduce(ints(data), sum);
    int total = rank.size * (rank.size - 1) / 2;
    CHECK(rank.get(data) == std::vector{total, rank.size, -2 * total});
  });
}

TEST_CASE("every collective does on the GPUs what it does on the host") {
  on_each_job([](gpu_rank& rank) {
    const communicator& world = rank.world;
    int root = rank.size - 1;
    for (std::size_t one : {5, 0}) {
      std::size_t all = one * rank.size;
      std::size_t own = one * rank.me;
      compare(rank, "broadcast", one, one,
              [&](span in, span out) { world.broadcast(in, out, root); });
      compare(rank, "reduce", one, one,
              [&](span in, span out) { world.reduce(in, out, max, root); });
      compare(rank, "all_reduce", one, one,
              [&](span in, span out) { world.all_reduce(in, out, sum); });
      compare(rank, "all_gather", one, all, [&](span in, span out) { world.all_gather(in, out); });
      compare(rank, "reduce_scatter", all, one,
              [&](span in, span out) { world.reduce_scatter(in, out, sum); });
      compare(rank, "gather", one, all, [&](span in, span out) { world.gather(in, out, root); });
      compare(rank, "scatter", all, one, [&](span in, span out) { world.scatter(in, out, root); });
      compare(rank, "all_to_all", all, all, [&](span in, span out) { world.all_to_all(in, out); });
      compare(rank, "scan", one, one, [&](span in, span out) { world.scan(in, out, sum); });
      compare(rank, "calls in place", all, 0, [&](span in, span) {
        world.all_gather(part(in, own, one), in);
        world.scan(in, sum);
        world.gather(part(in, own, one), in, 0);
        world.scatter(in, part(in, own, one), 0);
        world.reduce(in, sum, 0);
        world.broadcast(in, root);
      });
    }
  });
}

TEST_CASE("so does every collective with a count for each rank") {
  on_each_job([](gpu_rank& rank) {
    const communicator& world = rank.world;
    std::vector<std::size_t> sizes;
    std::vector<std::size_t> gives;
    std::vector<std::size_t> takes;
    for (int other = 0; other < rank.size; ++other) {
      sizes.push_back((other + 2) % 3);
      gives.push_back((rank.me + 2 * other + 1) % 4);
      takes.push_back((other + 2 * rank.me + 1) % 4);
    }
    auto total = [](const auto& counts) { return std::reduce(counts.begin(), counts.end()); };
    std::size_t own = sizes[rank.me];
    std::size_t all = total(sizes);
    compare(rank, "all_gather_v", own, all,
            [&](span in, span out) { world.all_gather_v(in, out, sizes); });
    compare(rank, "reduce_scatter_v", all, own,
            [&](span in, span out) { world.reduce_scatter_v(in, out, sizes, sum); });
    compare(rank, "gather_v", own, all,
            [&](span in, span out) { world.gather_v(in, out, sizes, rank.size / 2); });
    compare(rank, "scatter_v", all, own,
            [&](span in, span out) { world.scatter_v(in, out, sizes, rank.size / 2); });
    compare(rank, "all_to_all_v", total(gives), total(takes),
            [&](span in, span out) { world.all_to_all_v(in, gives, out, takes); });
  });
}

TEST_CASE("each type is reduced as on the host") {
  on_each_job([](gpu_rank& rank) {
    using enum reduce_op;
    auto numeric = {sum, prod, min, max, avg};
    compare_reductions<std::int8_t>(rank, numeric);
    compare_reductions<std::uint8_t>(rank, {min});
    compare_reductions<std::uint32_t>(rank, {min});
    compare_reductions<std::int64_t>(rank, {max});
    compare_reductions<std::uint64_t>(rank, {prod});
    compare_reductions<f16>(rank, numeric);
    compare_reductions<bf16>(rank, {sum, max});
    compare_reductions<float>(rank, {sum});
    compare_reductions<double>(rank, numeric);
    compare_reductions<std::complex<double>>(rank, {sum, avg});
    compare_reductions<bool>(rank, {logical_and, logical_or, bit_and, max});
  });
}

TEST_CASE("a call that is larger than the scratch memory or a chunk goes in pieces") {
  each_gpu_job(2, [](const options& chosen, int size) {
    if (size > 3 || chosen.transport == transport_kind::mailbox)
      return;
    run_on(chosen, [&](gpu_rank& rank) {
      // A scan has 16 MiB of scratch memory, and a chunk is 1 MiB.
      std::size_t count = (std::size_t{4} << 20U) / size + 1001;
      compare(rank, "scan", count, 0, [&](span in, span) { rank.world.exclusive_scan(in, max); });
      std::size_t own = 300'001;
      compare(rank, "all_gather", own, own * size,
              [&](span in, span out) { rank.world.all_gather(in, out); });
    });
  });
}

TEST_CASE("what NCCL lacks is reduced as on the host") {
  on_each_job([](gpu_rank& rank) {
    const communicator& world = rank.world;
    using enum reduce_op;
    compare_reductions<std::int16_t>(rank, {sum, avg});
    compare_reductions<std::uint32_t>(rank, {bit_xor, logical_and});
    compare_reductions<std::complex<float>>(rank, {prod});
    user_op first{"first", [](int a, int) { return a; }};
    user_op last{"last", [](int, int b) { return b; }};
    std::size_t many = 40'000;
    compare(rank, "a user's operators", many, many, [&](span in, span out) {
      world.all_reduce(in, out, last);
      world.scan(part(in, 0, many / 2), first);
      world.reduce(part(in, many / 2, 5), last, rank.size / 2);
    });
    compare(rank, "reduce_scatter", many * rank.size, many,
            [&](span in, span out) { world.reduce_scatter(in, out, bit_or); });
    CHECK_HAS(rank.device.report(), "calls were staged through the host, because ");
  });
}

TEST_CASE("misplaced memory is refused, and the communicator goes on") {
  on_each_job([](gpu_rank& rank) {
    const communicator& world = rank.world;
    buffer data = rank.put({1, 2});
    std::vector<int> host(2);
    CHECK_REFUSED(usage_error, world.all_reduce(ints(data), host, sum),
                  "one buffer is in device memory");
    CHECK_REFUSED(usage_error, world.all_reduce(std::span(ints(data).data(), 2), sum),
                  "a device pointer was passed as host memory");
    CHECK_REFUSED(usage_error, world.all_reduce(device_span(host.data(), 2), sum),
                  "host memory was passed as device memory");
    buffer narrow = rank.device.full({2}, static_cast<std::int16_t>(rank.me));
    world.broadcast(narrow.device<std::int16_t>(), rank.size - 1);
    CHECK(rank.device.to_host<std::int16_t>(narrow)[1] == rank.size - 1);
  });
}

TEST_CASE("an exchange delivers parcels of any size, on either side") {
  on_each_job([](gpu_rank& rank) {
    for (memory_kind side : {memory_kind::device, memory_kind::host}) {
      auto parcel = [](int from, int to) {
        return counting((from + 2 * to + 1) % 4, 10 * from + to);
      };
      auto parcels = [&] {
        std::vector<buffer> all(rank.size);
        for (int to = 0; to < rank.size; ++to)
          all[to] = rank.device.from_host(parcel(rank.me, to), side);
        return all;
      };
      result<std::vector<buffer>> pending = rank.world.async().exchange(parcels());
      for (const std::vector<buffer>& received : {rank.world.exchange(parcels()), pending.get()}) {
        REQUIRE(std::ssize(received) == rank.size);
        for (int from = 0; from < rank.size; ++from) {
          CHECK(received[from].memory() == side);
          CHECK(rank.get(received[from]) == parcel(from, rank.me));
        }
      }
    }
  });
}

TEST_CASE("sends and receives work before and after the first collective") {
  on_each_job([](gpu_rank& rank) {
    int next = (rank.me + 1) % rank.size;
    int previous = (rank.me + rank.size - 1) % rank.size;
    for (int round = 0; round < 2; ++round) {
      std::array out{rank.put({rank.me, round}), rank.put({-rank.me})};
      std::array in{rank.put({0, 0}), rank.put({0})};
      rank.world.post(transfers{}
                          .send(ints(out[0]), next, tag{1})
                          .send(ints(out[1]), next, tag{2})
                          .recv(ints(in[1]), previous, tag{2})
                          .recv(ints(in[0]), previous, tag{1})
                          .send(ints(out[0]), no_rank));
      CHECK(rank.get(in[0]) == std::vector{previous, round});
      CHECK(rank.get(in[1]) == std::vector{-previous});
      rank.world.all_reduce(ints(in[1]), sum);
    }
  });
}

TEST_CASE("a group's messages reach a peer that takes them one by one, in another order") {
  each_gpu_job(2, [](const options& chosen, int /*size*/) {
    run_on(chosen, [](gpu_rank& rank) {
      std::array data{rank.put({rank.me + 10}), rank.put({rank.me + 20})};
      if (rank.me == 0)
        rank.world.post(transfers{}.send(ints(data[0]), 1, tag{1}).send(ints(data[1]), 1, tag{2}));
      if (rank.me != 1)
        return;
      rank.world.recv(ints(data[1]), 0, tag{2});
      CHECK(rank.get(data[1]) == std::vector{20});
      rank.world.recv(ints(data[0]), 0, tag{1});
      CHECK(rank.get(data[0]) == std::vector{10});
    });
  });
}

TEST_CASE("a pair's first transfers connect, however the two ends group them") {
  for (bool in_groups : {false, true}) {
    on_each_job(
        [&](gpu_rank& rank) {
          std::array data{rank.put({rank.me + 10}), rank.put({0}), rank.put({1}), rank.put({0}),
                          rank.put({0})};
          if (rank.me == 0)
            rank.world.async().send_recv(ints(data[0]), 1, ints(data[1]), 1).wait();
          if (rank.me == 1) {
            int self = in_groups ? 1 : no_rank;
            auto start = [&](transfers parts, const buffer& own) {
              return rank.world.async().post(parts.send(ints(data[2]), self).recv(ints(own), self));
            };
            request first = start(transfers{}.send(ints(data[0]), 0), data[3]);
            request second = start(transfers{}.recv(ints(data[1]), 0), data[4]);
            wait_all(first, second);
          }
          CHECK(rank.get(data[1])[0] == (rank.me < 2 ? 11 - rank.me : 0));
        },
        2);
  }
}

TEST_CASE("a token goes round a ring in which one rank sends and receives at once") {
  on_each_job([](gpu_rank& rank) {
    int next = (rank.me + 1) % rank.size;
    int previous = (rank.me + rank.size - 1) % rank.size;
    for (int round = 0; round < 2; ++round) {
      buffer token = rank.put({0});
      if (rank.me == 0) {
        rank.world.send_recv(ints(rank.put({1})), next, ints(token), previous);
      } else {
        rank.world.recv(ints(token), previous);
        rank.world.send(ints(rank.put({rank.get(token)[0] + 1})), next);
      }
      CHECK(rank.get(token)[0] == previous + 1);
      rank.world.all_reduce(ints(token), sum);
    }
  });
}

TEST_CASE("calls on split communicators, in flight together, each give their own result") {
  on_each_job([](gpu_rank& rank) {
    communicator half = rank.world.split(rank.me % 2, -rank.me);
    std::array data{rank.put({1}), rank.put({rank.me}), rank.put({2})};
    std::vector<int> host{1};
    std::array requests{half.async().all_reduce(ints(data[0]), sum),
                        rank.world.async().all_reduce(ints(data[2]), sum),
                        rank.world.async().all_reduce(host, sum),
                        half.async().broadcast(ints(data[1]), 0)};
    wait_all(requests);
    CHECK(rank.get(data[0])[0] == half.size());
    CHECK(rank.get(data[1])[0] == half.world_rank(0));
    CHECK(rank.get(data[2])[0] == 2 * rank.size);
    CHECK(host[0] == rank.size);
  });
}

TEST_CASE("a call follows and precedes the work on the user's own stream") {
  on_each_job([](gpu_rank& rank) {
    const detail::entry_points& cuda = detail::cuda();
    cudaStream_t own = nullptr;
    void* memory = nullptr;
    REQUIRE(cuda.cudaStreamCreateWithPriority(&own, cudaStreamNonBlocking, 0) == cudaSuccess);
    REQUIRE(cuda.cudaMalloc(&memory, sizeof(int)) == cudaSuccess);
    device_span data{static_cast<int*>(memory), 1, own};

    cuda.cudaMemsetAsync(memory, 1, sizeof(int), own);
    rank.world.all_reduce(data, sum);
    CHECK(rank.get(buffer::view(data))[0] == 0x01010101 * rank.size);

    cuda.cudaMemsetAsync(memory, 2, sizeof(int), own);
    rank.world.async().all_reduce(data, sum).wait_on(rank.device.stream(1));
    CHECK(rank.get(buffer::view(data.on(rank.device.stream(1))))[0] == 0x02020202 * rank.size);

    cuda.cudaMemsetAsync(memory, 3, sizeof(int), nullptr);
    rank.world.async().all_reduce(data.on(nullptr), sum).wait();
    CHECK(rank.get(buffer::view(data))[0] == 0x03030303 * rank.size);

    rank.world.barrier();
    cuda.cudaFree(memory);
    cuda.cudaStreamDestroy(own);
  });
}

TEST_CASE("a coroutine awaits a call on device memory") {
  each_gpu_job(1, [](const options& chosen, int /*size*/) {
    run(chosen, [](rank_context& self) -> task<> {
      buffer data = self.device().full({4}, 3);
      co_await self.world().async().all_reduce(ints(data), sum);
      CHECK(self.device().to_host<int>(data) == std::vector(4, 3 * self.world().size()));
    });
  });
}

TEST_CASE("device buffers travel as messages and replies, around a collective") {
  on_each_job(pass_buffers_round);
}

TEST_CASE("a mismatch after a healthy call is a verdict, and writes nothing") {
  each_gpu_job(2, [](const options& chosen, int size) {
    outcome end = outcome_of(chosen, [](gpu_rank& rank) {
      buffer data = rank.put({1, 1, 1});
      rank.world.async().all_reduce(ints(data), sum).wait();
      rank.world.barrier();
      CHECK_THROWS_AS(rank.world.all_reduce(ints(data).subspan(0, rank.me == 1 ? 2 : 3), sum),
                      group_error);
      CHECK(rank.get(data) == std::vector(3, rank.size));
    });
    CHECK(end.kind == fault::mismatch);
    CHECK(end.suspects == (size == 2 ? std::vector{0, 1} : std::vector{1}));
    CHECK_HAS(end.report, "all_reduce(sum, device i32[2])");
  });
}

TEST_SUITE_END();
