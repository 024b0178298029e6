// Payloads that one process reads straight from another.

#include "support/jobs.hpp"
#include "transport/shared/flat_channel.hpp"
#include "transport/shared/host_arenas.hpp"
#include "transport/shared/host_segment.hpp"
#include "transport/shared/lending_channel.hpp"

#include <numeric>

#include <sys/mman.h>
#include <sys/wait.h>

namespace lending {
namespace {

using namespace support;
using namespace actors::detail;
using numbers = std::span<std::int64_t>;

constexpr std::size_t large = tuning::lending_bytes / sizeof(std::int64_t) + 1001;

void in_processes(const std::vector<int>& sizes, const rank_body& body) {
  actors::options options;
  options.share_buffers = true;
  for (const std::exception_ptr& thrown :
       in_each_process(tickets_for(options, sizes),
                       [&](const actors::options& own) { actors::run(own, body); }))
    if (thrown)
      std::rethrow_exception(thrown);
}

std::int64_t item(int rank, std::size_t index) {
  return 1'000'003LL * (rank + 1) + static_cast<std::int64_t>(index);
}

/// Makes every call that can lend, with parts of `count`, and checks all results.
void check_all_calls(const actors::communicator& world, numbers in, numbers out,
                     std::size_t count) {
  int rank = world.rank();
  int size = world.size();
  auto check = [&](const char* name, std::size_t length, const auto& make, const auto& expected) {
    std::iota(in.begin(), in.end(), item(rank, 0));
    std::ranges::fill(out, -1);
    make();
    std::size_t wrong = 0;
    for (std::size_t index = 0; index < out.size(); ++index)
      wrong += out[index] != (index < length ? expected(index) : -1) ? 1 : 0;
    with_note(name, [&] { CHECK(wrong == 0); });
  };
  auto sum = [&](std::size_t index) { return (item(0, index) + item(size - 1, index)) * size / 2; };
  auto joined = [&](std::size_t index) {
    return item(static_cast<int>(index / count), index % count);
  };
  numbers part = in.first(count);
  numbers result = out.first(count);
  std::size_t own = rank * count;
  std::size_t is_root = rank == 1 ? 1 : 0;
  int before = (rank + size - 1) % size;

  check(
      "broadcast", count, [&] { world.broadcast(part, result, 1); },
      [&](std::size_t at) { return item(1, at); });
  check(
      "scatter", count, [&] { world.scatter(in, result, 1); },
      [&](std::size_t at) { return item(1, own + at); });
  check("gather", is_root * out.size(), [&] { world.gather(part, out, 1); }, joined);
  check("all_gather", out.size(), [&] { world.all_gather(part, out); }, joined);
  check(
      "all_to_all", out.size(), [&] { world.all_to_all(in, out); },
      [&](std::size_t at) { return joined(at) + static_cast<std::int64_t>(own); });
  check("reduce", is_root * count, [&] { world.reduce(part, result, actors::sum, 1); }, sum);
  check(
      "reduce_scatter", count, [&] { world.reduce_scatter(in, result, actors::sum); },
      [&](std::size_t at) { return sum(own + at); });
  check("all_reduce", count, [&] { world.all_reduce(part, result, actors::sum); }, sum);
  check(
      "all_reduce in place", count,
      [&] {
        std::ranges::copy(part, result.begin());
        world.all_reduce(result, actors::sum);
      },
      sum);
  check(
      "send_recv", count, [&] { world.send_recv(part, (rank + 1) % size, result, before); },
      [&](std::size_t at) { return item(before, at); });
}

void check_on_heap(const actors::communicator& world) {
  std::vector<std::int64_t> in(large * world.size());
  std::vector<std::int64_t> out(in.size());
  check_all_calls(world, in, out, large);
}

void check_on_buffers(actors::rank_context& self, std::size_t count) {
  auto make = [&] {
    return self.device().allocate<std::int64_t>({count * self.world().size()},
                                                actors::memory_kind::host);
  };
  actors::buffer in = make();
  actors::buffer out = make();
  check_all_calls(self.world(), in.host<std::int64_t>(), out.host<std::int64_t>(), count);
}

TEST_CASE("calls on shared buffers are right, also if one rank's data is elsewhere") {
  for (const ranks& sizes : {ranks{1, 1}, ranks{1, 2, 1}})
    in_processes(sizes, [](actors::rank_context& self) {
      for (int time = 0; time < 2; ++time)
        check_on_buffers(self, large);
      if (self.world().rank() == 1)
        check_on_heap(self.world());
      else
        check_on_buffers(self, large);
    });
}

TEST_CASE("processes that differ in share_buffers do not start") {
  std::vector<actors::options> processes = tickets_for({}, {1, 1});
  processes[1].share_buffers = true;
  for (const std::exception_ptr& thrown :
       in_each_process(processes, [](const actors::options& own) {
         actors::run(own, [](actors::rank_context& /*self*/) {});
       })) {
    REQUIRE(thrown);
    CHECK_THROWS_WITH(std::rethrow_exception(thrown), holds("share_buffers"));
  }
}

/// One of two processes, which the test steps by hand.
struct process {
  /// Counts the calls that it is handed.
  struct fallback final : channel {
    void begin(const call& /*made*/) override { ++calls; }
    step_result advance(effort /*allowed*/) override { return step_result::blocked; }
    int calls = 0;
  };

  process(int self, const descriptor& memory, const std::shared_ptr<flat_board>& board)
      : where({{}, {}}, self), arenas(host_arenas::open(memory, where)),
        rounds(board, info, self, bells) {
    auto other = std::make_unique<fallback>();
    handed = other.get();
    lender = std::make_unique<lending_channel>(std::move(other), rounds, arenas.view, self, 2);
  }

  void broadcast(numbers data) {
    made.args = {.what = operation::broadcast,
                 .type = &type_of<std::int64_t>,
                 .out = std::as_writable_bytes(data)};
    if (where.self() == 0)
      made.args.in = made.args.out;
    made.count = data.size();
    lender->begin(made);
  }

  step_result go_on() const {
    step_result result = step_result::moved;
    while (result == step_result::moved)
      result = lender->advance(effort::full);
    return result;
  }

  std::shared_ptr<communicator_info> info =
      std::make_shared<communicator_info>(communicator_info{1, "world", {0, 1}});
  doorbells bells{2};
  placement where;
  host_arenas arenas;
  flat_channel rounds;
  fallback* handed = nullptr;
  std::unique_ptr<lending_channel> lender;
  call made;
};

TEST_CASE("what is read from a lender that has left is not taken for a result") {
  for (bool leaves : {false, true}) {
    descriptor memory = host_segment::create({{{}, {}}, 0});
    auto board = std::make_shared<flat_board>(2);
    process root{0, memory, board};
    process reader{1, memory, board};
    numbers data{static_cast<std::int64_t*>(root.arenas.own->allocate(large * 8)), large};
    std::ranges::fill(data, 7);
    std::vector<std::int64_t> copy(large);
    root.broadcast(data);
    reader.broadcast(copy);

    // The root has nothing to read, and says so before the reader begins.
    CHECK(root.go_on() == step_result::blocked);
    if (leaves)
      std::ranges::fill(data, 8);
    CHECK(reader.go_on() == step_result::blocked);
    CHECK(copy.back() == (leaves ? 8 : 7));
    if (!leaves)
      CHECK(root.go_on() == step_result::complete);
    CHECK(reader.go_on() == (leaves ? step_result::blocked : step_result::complete));
    CHECK(reader.handed->calls == 0);
  }
}

TEST_CASE("an arena reuses and merges what is released, gives memory back, and survives a fork") {
  constexpr std::size_t quarter = std::size_t{16} << 20U;
  void* pages =
      mmap(nullptr, 4 * quarter, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  buffer_arena arena{
      {static_cast<std::byte*>(pages), [](std::byte* start) { munmap(start, 4 * quarter); }},
      4 * quarter};
  std::array<char*, 4> blocks{};
  for (char*& each : blocks)
    *(each = static_cast<char*>(arena.allocate(quarter - 1))) = 'x';
  CHECK(arena.allocate(1) == nullptr);
  CHECK_FALSE(arena.release(&arena));

  pid_t child = fork();
  if (child == 0) {
    std::ranges::for_each(blocks, [&](char* each) { arena.release(each); });
    _exit(arena.allocate(1) == nullptr ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
  CHECK(*blocks[0] == 'x');

  for (int index : {0, 2})
    arena.release(blocks.at(index));
  CHECK(arena.allocate(quarter + 1) == nullptr);
  arena.release(blocks[1]);
  CHECK(arena.allocate(3 * quarter) == blocks[0]);
  CHECK(*blocks[1] == 0);
  CHECK(*blocks[3] == 'x');
}

} // namespace
} // namespace lending
