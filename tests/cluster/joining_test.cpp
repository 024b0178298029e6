// How a job of several processes starts, and whom it lets in. The processes are threads here.

#include "support/jobs.hpp"
#include "support/program.hpp"

#include <future>
#include <latch>
#include <random>

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

namespace joining {
namespace {

using namespace support;
using namespace std::chrono_literals;
using actors::fault;

void meet(const actors::options& options) {
  actors::run(options, [](actors::rank_context& self) { self.world().barrier(); });
}

void expect_everywhere(const std::vector<actors::options>& processes, fault kind,
                       const ranks& suspects, const std::string& report) {
  for (const std::exception_ptr& thrown : in_each_process(processes, meet)) {
    REQUIRE(thrown);
    actors::group_error error = verdict_in([&] { std::rethrow_exception(thrown); });
    CHECK(text(error.what()) == holds(report));
    CHECK(error.kind() == kind);
    CHECK(error.suspects() == suspects);
  }
}

TEST_CASE("a process that never joins is named") {
  actors::options common;
  common.timeout = 2s;
  std::vector<actors::options> processes = tickets_for(common, {2, 2, 2});
  processes.erase(processes.begin() + 1);
  expect_everywhere(processes, fault::timeout, {2, 3}, "ranks 2-3 did not join the job within 2 s");
}

TEST_CASE("a process that joins twice is named") {
  std::vector<actors::options> processes = tickets_for({}, {1, 1, 1});
  processes[2].ticket->process = 1;
  expect_everywhere(processes, fault::mismatch, {1}, "rank 1 joined the job twice");
}

TEST_CASE("a process with another size or other options is named, even if it is the first") {
  std::vector<actors::options> processes = tickets_for({}, {1, 1, 1});
  processes[0].ticket->processes = 4;
  expect_everywhere(processes, fault::mismatch, {0}, "rank 0 started with another job size");
  processes = tickets_for({}, {1, 2, 1});
  processes[2].rank_order = true;
  expect_everywhere(processes, fault::mismatch, {3}, "rank_order 1");
}

int connect_to(int port) {
  sockaddr_in address{
      AF_INET, htons(static_cast<std::uint16_t>(port)), {htonl(INADDR_LOOPBACK)}, {}};
  int connection = socket(AF_INET, SOCK_STREAM, 0);
  REQUIRE(connect(connection, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0);
  return connection;
}

/// Sends what the socket takes of `bytes`, and returns what comes back before the job hangs up. If
/// the job did that with its window closed, a blocking send would fail only minutes later.
std::string answer_to(int port, const std::string& bytes) {
  int connection = connect_to(port);
  CHECK(send(connection, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT) > 0);
  std::string answer;
  for (char letter = 0; read(connection, &letter, 1) == 1;)
    answer += letter;
  close(connection);
  return answer;
}

void knock(const std::string& address, const std::string& secret) {
  int port = std::stoi(address.substr(address.find(':') + 1));
  std::array<char, 32> loopback{};
  std::snprintf(loopback.data(), loopback.size(), "0100007F:%04X 00000000:0000", port);
  CHECK(text(read_file("/proc/net/tcp")) == holds(loopback.data()));

  std::vector<int> idle(100);
  std::ranges::generate(idle, [&] { return connect_to(port); });
  std::string garbage(4096, '\0');
  std::ranges::generate(
      garbage, [random = std::mt19937{1}]() mutable { return static_cast<char>(random()); });
  constexpr std::size_t mark_and_challenge = 42;
  for (const std::string& bytes : {garbage, "libactors\n" + garbage, std::string(1 << 22, '\xff')})
    CHECK(answer_to(port, bytes).size() <= mark_and_challenge);
  std::ranges::for_each(idle, close);

  actors::options stranger;
  stranger.ticket = {.process = 1, .processes = 2, .address = address, .secret = "a wrong guess"};
  CHECK(text(refusal_of([&] { meet(stranger); })) == holds("a job with another secret"));
  stranger.ticket = {.process = 1, .processes = 2, .broadcast = [&](std::string& directions) {
                       directions = address + " " + secret;
                     }};
  CHECK(text(verdict_in([&] { meet(stranger); }).what()) == "rank 1 joined the job twice");
}

TEST_CASE("a job on one host listens on loopback, and strangers leave it running") {
  std::vector<actors::options> processes = tickets_for({}, {1, 1});
  std::string directions;
  processes[0].ticket->broadcast = [&, pass_on = processes[0].ticket->broadcast](
                                       std::string& given) { pass_on(directions = given); };
  auto thrown = in_each_process(processes, [&](const actors::options& options) {
    actors::run(options, [&](actors::rank_context& self) {
      if (std::size_t space = directions.find(' '); self.world().rank() == 0)
        knock(directions.substr(0, space), directions.substr(space + 1));
      CHECK(self.world().all_reduce_value(1, actors::sum) == 2);
    });
  });
  CHECK(std::ranges::count(thrown, std::exception_ptr{}) == 2);
}

TEST_CASE("groups that join run their tasks together, however late one is given its own") {
  std::latch is_waiting{1};
  auto thrown = in_each_process(tickets_for({}, {2, 1}), [&](const actors::options& options) {
    actors::group part{options};
    for (int task = 0; task < 20; ++task) {
      if (task == 1 && options.ticket->process == 1)
        is_waiting.wait();
      std::future<ranks> sums = part.submit([task](actors::rank_context& self) {
        return self.world().all_reduce_value(task, actors::sum);
      });
      // The inquiry has the supervisor judge while the other process is between its tasks.
      if (task == 1 && options.ticket->process == 0) {
        while (actors::job_status(getpid()).find("waiting for rank 2") == std::string::npos) {
        }
        is_waiting.count_down();
      }
      CHECK(sums.get() == ranks(*options.ranks, 3 * task));
    }
  });
  CHECK(std::ranges::count(thrown, std::exception_ptr{}) == 2);
}

TEST_CASE("a summary that any process asks for is logged once, by the first") {
  std::vector<actors::options> processes = tickets_for({}, {1, 2, 1});
  processes[2].summary = true;
  std::vector<int> logged(3);
  for (int process = 0; process < 3; ++process)
    processes[process].log = [&, process](actors::log_level, std::string_view) {
      ++logged[process];
    };
  std::latch first_has_left{1};
  auto take_part = [&](const actors::options& own) {
    std::optional<actors::group> part{own};
    part->submit([](actors::rank_context& self) { self.world().barrier(); }).get();
    if (own.ticket->process == 0) {
      part.reset();
      first_has_left.count_down();
    }
    first_has_left.wait();
  };
  for (const std::exception_ptr& thrown : in_each_process(processes, take_part))
    CHECK(!thrown);
  CHECK(logged == std::vector{1, 0, 0});
}

TEST_CASE("only the process of a failed rank has its exception as the cause") {
  auto thrown = in_each_process(tickets_for({}, {1, 2}), [](const actors::options& options) {
    actors::group_error error = verdict_in([&] {
      actors::run(options, [](actors::rank_context& self) {
        self.world().rank() == 2 ? throw std::range_error{"too far"} : self.world().barrier();
      });
    });
    CHECK(text(error.what()) == holds("too far"));
    CHECK(static_cast<bool>(error.cause()) == (options.ticket->process == 1));
  });
  CHECK(std::ranges::count(thrown, std::exception_ptr{}) == 2);
}

} // namespace
} // namespace joining
