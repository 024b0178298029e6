// The simulator must punish what real CUDA and NCCL would. These tests call it directly.

#include "device/checks.hpp"
#include "device/cuda/entry_points.hpp"
#include "gpu/nccl_api.hpp"
#include "simulator/simulator.hpp"

#include <array>
#include <cerrno>
#include <cstring>
#include <thread>

#include <unistd.h>

using actors::detail::cuda;
using actors::detail::nccl_api;

namespace {

constexpr std::size_t length = 8;
constexpr std::size_t bytes = length * sizeof(int);

/// One GPU, used with no library in between.
struct bare_rank {
  int gpu;
  cudaStream_t stream = nullptr;
  cudaEvent_t event = nullptr;
  void* data = nullptr;
  void* pinned = nullptr;

  explicit bare_rank(int index) : gpu(index) {
    cuda().cudaSetDevice(gpu);
    cuda().cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, 0);
    cuda().cudaEventCreateWithFlags(&event, 0);
    cuda().cudaMalloc(&data, bytes);
    cuda().cudaHostAlloc(&pinned, bytes, 0);
    std::memset(pinned, 0, bytes);
    cuda().cudaMemsetAsync(data, 1, bytes, stream);
  }

  void fetch(cudaStream_t on) const {
    cuda().cudaMemcpyAsync(pinned, data, bytes, cudaMemcpyDefault, on);
  }

  int first() const { return *static_cast<int*>(pinned); }
};

struct bare_pair {
  simulator::gpus gpus{{.maps_peers = true}};
  nccl_api nccl = nccl_api::load();
  std::array<bare_rank, 2> ranks{bare_rank{0}, bare_rank{1}};
  std::array<ncclComm_t, 2> comms = connect();

  bare_pair() { gpus.allow_leaks(); }

  std::array<ncclComm_t, 2> connect(std::array<int, 2> on = {0, 1}) const {
    ncclUniqueId id;
    nccl.ncclGetUniqueId(&id);
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    std::array<ncclComm_t, 2> made{};
    for (int rank : {0, 1}) {
      cuda().cudaSetDevice(on[rank]);
      nccl.ncclCommInitRankConfig(&made[rank], 2, id, rank, &config);
    }
    settle(made);
    return made;
  }

  void settle(std::array<ncclComm_t, 2> both) const {
    for (ncclComm_t comm : both)
      while (nccl.is_busy(comm)) {
      }
  }

  void sum(int rank, ncclComm_t comm, std::size_t count = length, ncclDataType_t type = ncclInt32) {
    bare_rank& own = ranks[rank];
    nccl.ncclAllReduce(own.data, own.data, count, type, ncclSum, comm, own.stream);
  }

  void sum_on_both(std::array<ncclComm_t, 2> both) {
    sum(0, both[0]);
    sum(1, both[1]);
    settle(both);
  }
};

} // namespace

TEST_CASE_FIXTURE(bare_pair, "the host cannot read simulated device memory") {
  std::array<int, 2> ends{};
  REQUIRE(pipe(ends.data()) == 0);
  CHECK(write(ends[1], ranks[0].pinned, 1) == 1);
  CHECK(write(ends[1], ranks[0].data, 1) == -1);
  CHECK(errno == EFAULT);
  close(ends[0]);
  close(ends[1]);
}

TEST_CASE_FIXTURE(bare_pair, "matching calls complete, but only once somebody waits") {
  sum_on_both(comms);
  ranks[0].fetch(ranks[0].stream);
  CHECK(ranks[0].first() == 0);
  CHECK(gpus.wait_graph().empty());
  CHECK(ranks[0].first() == 0x02020202);
}

TEST_CASE_FIXTURE(bare_pair, "mismatched calls deadlock") {
  sum(0, comms[0]);
  SUBCASE("in count") {
    sum(1, comms[1], length - 1);
  }
  SUBCASE("in type") {
    sum(1, comms[1], length, ncclFloat32);
  }
  SUBCASE("in kind") {
    nccl.ncclBroadcast(ranks[1].data, ranks[1].data, length, ncclInt32, 0, comms[1],
                       ranks[1].stream);
  }
  settle(comms);
  std::vector<std::string> waits = gpus.wait_graph();
  REQUIRE(waits.size() == 2);
  CHECK(waits[0] == "stream 1 of GPU 0 waits for its peers in ncclAllReduce of 8 as rank 0");
}

TEST_CASE_FIXTURE(bare_pair, "an empty collective on one rank strands the other") {
  sum_on_both(comms);
  sum(0, comms[0]);
  sum(1, comms[1], 0);
  settle(comms);
  CHECK(gpus.wait_graph().size() == 1);
}

TEST_CASE_FIXTURE(bare_pair, "two communicators in opposite orders deadlock") {
  std::array<ncclComm_t, 2> others = connect();
  sum_on_both(comms);
  sum_on_both(others);
  sum_on_both({comms[0], others[1]});
  sum_on_both({others[0], comms[1]});
  CHECK(gpus.wait_graph().size() == 2);
}

TEST_CASE_FIXTURE(bare_pair, "two ranks that both send first deadlock") {
  for (int rank : {0, 1})
    nccl.group([&] {
      nccl.ncclSend(nullptr, 0, ncclInt32, 1 - rank, comms[rank], ranks[rank].stream);
      nccl.ncclRecv(nullptr, 0, ncclInt32, 1 - rank, comms[rank], ranks[rank].stream);
    });
  settle(comms);
  for (int rank : {0, 1})
    nccl.ncclSend(ranks[rank].data, 1, ncclInt32, 1 - rank, comms[rank], ranks[rank].stream);
  settle(comms);
  for (int rank : {0, 1})
    nccl.ncclRecv(ranks[rank].data, 1, ncclInt32, 1 - rank, comms[rank], ranks[rank].stream);
  settle(comms);
  CHECK(gpus.wait_graph().size() == 2);
}

TEST_CASE_FIXTURE(bare_pair, "ends that connect different directions at once fail") {
  nccl.group([&] {
    nccl.ncclSend(ranks[0].data, 1, ncclInt32, 1, comms[0], ranks[0].stream);
    nccl.ncclRecv(nullptr, 0, ncclInt32, 1, comms[0], ranks[0].stream);
  });
  nccl.ncclRecv(ranks[1].data, 1, ncclInt32, 0, comms[1], ranks[1].stream);
  CHECK_THROWS_AS(settle(comms), actors::detail::nccl_error);
  CHECK_HAS(gpus.take_violations().at(0), "began with different directions");
}

TEST_CASE("a thread that has no context makes one on GPU 0") {
  simulator::gpus gpus;
  std::size_t room = 0;
  std::thread{[&] { cuda().cudaMemGetInfo(&room, &room); }}.join();
  CHECK(gpus.has_context(0));
}

TEST_CASE_FIXTURE(bare_pair, "a poll from any thread breaks a capture in the global mode") {
  cudaGraph_t captured = nullptr;
  cuda().cudaStreamBeginCapture(ranks[1].stream, cudaStreamCaptureModeGlobal);
  std::thread{[&] { cuda().cudaEventQuery(ranks[1].event); }}.join();
  CHECK(cuda().cudaStreamEndCapture(ranks[1].stream, &captured) ==
        cudaErrorStreamCaptureInvalidated);
}

TEST_CASE_FIXTURE(bare_pair, "allocating while a peer has yet to launch is caught") {
  sum_on_both(comms);
  sum(1, comms[1]);
  settle(comms);
  void* more = nullptr;
  cuda().cudaMalloc(&more, bytes);
  CHECK_HAS(gpus.take_violations().at(0), "while a peer had yet to launch");
}

TEST_CASE_FIXTURE(bare_pair, "a missing stream wait is caught, even if the schedule was kind") {
  const bare_rank& own = ranks[1];
  CHECK(gpus.wait_graph().empty());
  SUBCASE("without the wait") {
    own.fetch(nullptr);
    CHECK(gpus.take_violations() ==
          std::vector<std::string>{
              "missing wait: stream 0 of GPU 1 uses memory that stream 1 of GPU 1 may be using"});
  }
  SUBCASE("with the wait") {
    cuda().cudaEventRecord(own.event, own.stream);
    cuda().cudaStreamWaitEvent(nullptr, own.event, 0);
    own.fetch(nullptr);
    CHECK(gpus.take_violations().empty());
  }
}

TEST_CASE_FIXTURE(bare_pair, "going on before a call has left progress is caught") {
  sum(1, comms[1]);
  cuda().cudaEventRecord(ranks[1].event, ranks[1].stream);
  sum(1, comms[1]);
  std::vector<std::string> violations = gpus.take_violations();
  REQUIRE(violations.size() == 2);
  CHECK_HAS(violations[0], "was used while an NCCL call on it was in progress");
  CHECK_HAS(violations[1], "NCCL was called while an earlier call was in progress");
}

TEST_CASE_FIXTURE(bare_pair, "an aborted call ends normally, over garbage") {
  sum(0, comms[0]);
  sum(1, comms[1], 1);
  settle(comms);
  ranks[1].fetch(ranks[1].stream);
  nccl.ncclCommAbort(comms[1]);
  CHECK(gpus.wait_graph().size() == 1);
  CHECK(ranks[1].first() == static_cast<int>(0xdddddddd));
}

TEST_CASE_FIXTURE(bare_pair, "memory that is pageable, foreign, too short or freed is caught") {
  const bare_rank& own = ranks[1];
  int pageable = 0;
  cuda().cudaMemcpyAsync(own.data, &pageable, sizeof(int), cudaMemcpyDefault, own.stream);
  cuda().cudaMemsetAsync(ranks[0].data, 0, bytes, own.stream);
  sum(1, comms[1], length + 1);
  cuda().cudaFree(own.data);
  own.fetch(own.stream);
  std::vector<std::string> violations = gpus.take_violations();
  REQUIRE(violations.size() == 5);
  CHECK_HAS(violations[0], "pageable");
  CHECK_HAS(violations[1], "another GPU");
  CHECK_HAS(violations[2], "past the end");
  CHECK_HAS(violations[4], "freed");
}

TEST_CASE_FIXTURE(bare_pair, "two ranks on one GPU cannot start") {
  CHECK_THROWS_AS(connect({0, 0}), actors::detail::nccl_error);
}
