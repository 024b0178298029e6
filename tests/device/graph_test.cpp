// Graphs of the library's, and captures that a program makes by itself.

#include "device/cuda/entry_points.hpp"
#include "device/each_job.hpp"

#include <latch>

namespace graphs {
namespace {

using namespace actors;
using namespace support;

device_graph capture_sum(gpu_rank& rank, const buffer& data, const char* label = "step") {
  return capture(rank.world, [&] { rank.world.all_reduce(ints(data), sum); }, label);
}

TEST_SUITE_BEGIN("gpus");

TEST_CASE("a graph runs its copies and calls at each launch, and not as it is captured") {
  on_each_job([](gpu_rank& rank) {
    int previous = (rank.me + rank.size - 1) % rank.size;
    communicator alike = rank.world.split(rank.me % 2, 0);
    std::array data{rank.put({0}), rank.put({-1}), rank.put({-1}), rank.put({-1})};
    device_graph step = capture(rank.world, [&] {
      buffer own = rank.device.clone(data[0]);
      request total = rank.world.async().all_reduce(ints(own), ints(data[1]), sum);
      total.wait();
      rank.world.send_recv(ints(own), (rank.me + 1) % rank.size, ints(data[2]), previous);
      alike.async().scan(ints(data[1]), sum).wait_on(rank.device.stream());
      rank.world.all_reduce(ints(data[2]), ints(data[3]), bit_or);
    });
    CHECK(rank.get(data[1])[0] == -1);
    for (int round = 1; round <= 3; ++round) {
      buffer others = rank.put({-7});
      rank.device.copy(rank.put({round << (2 * rank.me)}), data[0]);
      if (round == 2) {
        rank.device.order(rank.device.stream(1), rank.device.stream());
        step.launch_on(rank.device.stream(1));
        rank.device.order(rank.device.stream(), rank.device.stream(1));
      } else {
        step.launch();
      }
      int total = round * ((1 << (2 * rank.size)) - 1) / 3;
      CHECK(rank.get(data[1])[0] == total * (alike.rank() + 1));
      CHECK(rank.get(data[2])[0] == round << (2 * previous));
      CHECK(rank.get(data[3])[0] == total);
      rank.world.all_reduce(ints(others), max);
      CHECK(rank.get(others)[0] == -7);
    }
  });
}

TEST_CASE("a graph holds the work that is queued while captured requests are open") {
  on_each_job([](gpu_rank& rank) {
    std::array data{rank.put({1}), rank.put({2}), rank.put({4}), rank.put({0})};
    stream_handle side = rank.device.stream(1);
    device_graph step = capture(rank.world, [&] {
      rank.device.order(side, rank.device.stream());
      request first = rank.world.async().all_reduce(ints(data[0]).on(side), sum);
      rank.device.order(rank.device.stream(), side);
      request second = rank.world.async().all_reduce(ints(data[1]), sum);
      for (int copies = 0; copies < 50; ++copies)
        rank.device.copy(data[2], data[3]);
      first.wait_on(rank.device.stream());
      second.wait();
      request third = rank.world.async().all_reduce(ints(data[0]), bit_or);
      rank.world.all_reduce(ints(data[1]), bit_or);
      third.wait();
    });
    CHECK(rank.get(data[3])[0] == 0);
    step.launch();
    CHECK(rank.get(data[0])[0] == rank.size);
    CHECK(rank.get(data[1])[0] == 2 * rank.size);
    CHECK(rank.get(data[3])[0] == 4);
  });
}

TEST_CASE("a rank that launches another graph, or skips a launch, is named") {
  for (bool skips : {false, true}) {
    each_gpu_job(3, [&](const options& chosen, int /*size*/) {
      outcome end = outcome_of(chosen, [&](gpu_rank& rank) {
        buffer data = rank.put({1});
        std::array steps{capture_sum(rank, data), capture_sum(rank, data)};
        steps[0].launch();
        CHECK(rank.get(data)[0] == rank.size);
        if (rank.me != 1 || !skips)
          steps[rank.me == 1 ? 1 : 0].launch();
        rank.world.barrier();
      });
      CHECK(end.kind == fault::mismatch);
      CHECK(end.suspects == std::vector{1});
      CHECK_HAS(end.report, "graph.launch \"step {graph=1}\"  graph_test.cpp");
      CHECK_HAS(end.report, skips ? "differ in: operation" : "differ in: graph");
    });
  }
}

TEST_CASE("a call that differs is named as it is captured, and the survivors capture again") {
  each_gpu_job(3, [](const options& chosen, int /*size*/) {
    run_on(chosen, [](gpu_rank& rank) {
      buffer data = rank.put({1, 1});
      auto work = [&] {
        rank.world.all_reduce(ints(data), sum);
        rank.world.all_reduce(ints(data).subspan(0, rank.me == 2 ? 1 : 2), sum);
      };
      CHECK_REFUSED(group_error, capture(rank.world, work), "differ in: count");
      communicator again = rank.world.shrink();
      capture(again, [&] { again.all_reduce(ints(data), sum); }).launch();
      CHECK(rank.get(data) == std::vector(2, rank.size));
    });
  });
}

TEST_CASE("what a graph cannot hold is refused, and the ranks go on") {
  on_each_job([](gpu_rank& rank) {
    buffer data = rank.put({1});
    communicator alone = rank.world.split(rank.me, 0);
    std::vector<buffer> parcels(rank.size, data);
    stream_handle outside = rank.device.stream(1);
    device_graph step = capture(rank.world, [&] {
      CHECK_REFUSED(usage_error, rank.device.synchronize(), "cannot wait for a stream");
      CHECK_REFUSED(usage_error, rank.get(data), "cannot wait for a stream");
      CHECK_REFUSED(usage_error, rank.world.exchange(parcels), "cannot be captured");
      CHECK_REFUSED(usage_error, capture_sum(rank, data), "already capturing");
      CHECK_REFUSED(usage_error, rank.world.all_reduce(ints(data).on(outside), sum),
                    "not part of the capture");
      rank.world.all_reduce(ints(data), sum);
    });
    if (rank.size > 1)
      CHECK_REFUSED(usage_error, capture(alone, [&] { rank.world.all_reduce(ints(data), sum); }),
                    "which is not capturing this graph");
    CHECK_REFUSED(usage_error, device_graph{}.launch(), "there is no graph");
    step.launch();
    CHECK(rank.get(data)[0] == rank.size);
  });
}

TEST_CASE("a program captures another stream in the global mode while calls are in flight") {
  on_each_job([](gpu_rank& rank) {
    const detail::entry_points& cuda = detail::cuda();
    buffer data = rank.put({1});
    buffer other = rank.put({1});
    stream_handle own = rank.device.stream(1);
    for (int round = 0; round < 3; ++round) {
      request pending = rank.world.async().all_reduce(ints(data), max);
      REQUIRE(cuda.cudaStreamBeginCapture(own, cudaStreamCaptureModeGlobal) == cudaSuccess);
      cuda.cudaMemsetAsync(ints(other).data(), 0, sizeof(int), own);
      CHECK_REFUSED(usage_error, rank.world.all_reduce(ints(other).on(own), sum),
                    "use actors::capture");
      pending.wait();
      rank.world.all_reduce(ints(data), max);
      CHECK(rank.get(data)[0] == 1);
      cudaGraph_t captured = nullptr;
      REQUIRE(cuda.cudaStreamEndCapture(own, &captured) == cudaSuccess);
      cuda.cudaGraphDestroy(captured);
    }
  });
}

TEST_SUITE_END();

TEST_CASE("a verdict aborts a graph that is running, and ends it") {
  simulator::gpus gpus{{.gpus = 3}};
  std::latch thrown{1};
  outcome end = outcome_of(on_gpus(3), [&](gpu_rank& rank) {
    buffer data = rank.put({1});
    device_graph step = capture_sum(rank, data);
    if (rank.me == 2)
      gpus.hold(rank.device.stream());
    step.launch();
    if (rank.me == 1)
      throw std::runtime_error{"bad batch"};
    CHECK_THROWS_AS(rank.world.barrier(), group_error);
    if (rank.me == 0) {
      CHECK_THROWS_AS(rank.device.synchronize(), group_error);
      thrown.count_down();
    } else {
      thrown.wait();
      gpus.release(rank.device.stream());
    }
    CHECK_THROWS_AS(step.launch(), group_error);
  });
  CHECK(end.suspects == std::vector{1});
  CHECK(gpus.calls("ncclCommAbort") == 3);
}

TEST_CASE("a capture is not cut while NCCL may be adding a request to it") {
  simulator::gpus gpus;
  run_on(on_gpus(2), [](gpu_rank& rank) {
    std::array data{rank.put({1}), rank.put({2})};
    capture(rank.world, [&] {
      request pending = rank.world.async().all_reduce(ints(data[0]), sum);
      CHECK_REFUSED(usage_error, rank.world.all_reduce(ints(data[1]), bit_or),
                    "wait for the earlier requests");
      pending.wait();
    }).launch();
    CHECK(rank.get(data[0])[0] == 2);
  });
}

TEST_CASE("a graph may outlive its job") {
  simulator::gpus gpus;
  std::array<device_graph, 2> kept;
  run_on(on_gpus(2), [&](gpu_rank& rank) {
    kept.at(rank.me) =
        capture(rank.world, [&] { rank.world.all_reduce(ints(rank.device.scalar(1)), sum); });
    kept.at(rank.me).launch();
  });
  CHECK(gpus.calls("ncclCommDestroy") == 2);
  CHECK_REFUSED(usage_error, kept[0].launch(), "has ended");
}

} // namespace
} // namespace graphs
