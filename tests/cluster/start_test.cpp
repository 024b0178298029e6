// How a large job starts: the logic alone, and then on sockets.

#include "actors/control_broker.hpp"
#include "cluster/simulated_start.hpp"

#include <doctest/doctest.h>

#include <future>
#include <numeric>

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>

namespace starting {
namespace {

using namespace actors::detail;
using actors::fault;
using support::simulated_start;

/// With 16 children each, that makes a tree of three levels below process 0.
constexpr int many = 300;

/// Its odd processes have two ranks, so that a guess at a process's ranks would be wrong.
struct uneven_job : simulated_start {
  static std::vector<int> sizes() {
    std::vector<int> all(many, 1);
    for (int process = 1; process < many; process += 2)
      all[process] = 2;
    return all;
  }

  static std::vector<int> ranks_of(int process) {
    int first = process + process / 2;
    return process % 2 == 0 ? std::vector{first} : std::vector{first, first + 1};
  }

  explicit uneven_job(unsigned seed = 1) : simulated_start(sizes(), seed) {
    settings.timeout = seconds{10};
  }

  /// In order, so process 1 is the parent of 17, and that of 273.
  void arrive_from(int first, int end = many) {
    for (int process = first; process < end; ++process) {
      deliver();
      arrive(process);
    }
  }

  void expect(fault kind, int suspect, const std::string& words, int end = many) const {
    REQUIRE(node(0).refusal());
    const denial& first = *node(0).refusal();
    CHECK(first.kind == kind);
    CHECK(first.suspects == ranks_of(suspect));
    CHECK_MESSAGE(first.report.find(words) != std::string::npos, first.report);
    for (int process = 1; process < end; ++process)
      if (process != suspect)
        REQUIRE_MESSAGE(node(process).refusal().value_or(denial{}).report == first.report, process);
  }
};

TEST_CASE("16,384 processes start with a few messages and connections each") {
  constexpr int size = 16384;
  constexpr std::size_t neighbours = 27;
  constexpr std::size_t callers_at_once = 32;
  simulated_start job{std::vector(size, 1), 1};
  job.copies_directory = false;
  for (int process = 1; process < size; ++process) {
    job.arrive(process);
    if (process % callers_at_once == 0)
      job.deliver();
  }
  CHECK(job.finish() == seconds{0});

  std::size_t sent = job.tally_of(0).messages;
  simulated_start::tally most;
  for (int process = 1; process < size; ++process) {
    const simulated_start::tally& own = job.tally_of(process);
    REQUIRE(job.node(process).has_started());
    REQUIRE(job.node(process).neighbours().size() == neighbours);
    REQUIRE(own.connections == neighbours);
    sent += own.messages;
    most = {std::max(most.messages, own.messages),
            std::max(most.most_connections, own.most_connections)};
  }
  sent /= 2;
  const simulated_start::tally& first = job.tally_of(0);
  MESSAGE(sent, " messages; process 0 has ", first.messages, " and up to ", first.most_connections,
          " connections; any other up to ", most.messages, " and ", most.most_connections);
  CHECK(sent <= 24 * size);
  CHECK(first.messages <= 4 * size + 128);
  CHECK(first.most_connections <= join_node::most_children + callers_at_once);
  CHECK(first.connections == neighbours);
  CHECK(most.messages <= 160);
  CHECK(most.most_connections <= neighbours + join_node::most_children + 1);
}

TEST_CASE("a job starts in whatever order its processes and messages come") {
  for (unsigned seed = 0; seed < 10; ++seed) {
    uneven_job job{seed};
    std::vector<int> order(many - 1);
    std::iota(order.begin(), order.end(), 1);
    std::ranges::shuffle(order, std::mt19937{seed});
    for (int process : order) {
      job.arrive(process);
      job.deliver(seed);
    }
    CHECK(job.finish() == seconds{0});
    for (int process = 0; process < many; ++process)
      REQUIRE(job.node(process).has_started());
  }
}

TEST_CASE("all name a process that dies while they gather, wherever in the tree it is") {
  for (int victim : {0, 1, 17, 40, 273}) {
    uneven_job job;
    job.arrive_from(1, many - 1);
    job.deliver();
    job.kill(victim);
    CHECK(job.finish() < seconds{3});
    for (int process = 0; process < many - 1; ++process)
      if (process != victim)
        REQUIRE(job.node(process).refusal().value().suspects == uneven_job::ranks_of(victim));
  }
}

TEST_CASE("a process that dies at any later point is the only one named") {
  int refused_jobs = 0;
  for (unsigned seed = 0; seed < 60; ++seed) {
    int victim = std::array{0, 1, 17, 273}.at(seed % 4);
    uneven_job job{seed};
    job.arrive_from(1);
    job.deliver(std::size_t{seed} * seed * 4 / 3);
    if (job.node(victim).start())
      continue;
    job.kill(victim);
    CHECK(job.finish() < seconds{6});
    refused_jobs += job.node(many - 1).refusal() ? 1 : 0;
    for (int process = 0; process < many; ++process)
      if (process != victim && !job.node(process).has_started())
        REQUIRE_MESSAGE(job.node(process).refusal().value().suspects ==
                            uneven_job::ranks_of(victim),
                        seed, ": ", process, ": ", job.node(process).refusal().value().report);
  }
  CHECK(refused_jobs > 20);
}

TEST_CASE("a process that stops while the job starts is named, even by those below it") {
  for (auto [victim, arrived] : {std::pair{1, 2}, {1, many - 1}, {17, many - 1}, {273, many - 1}}) {
    uneven_job job;
    job.arrive_from(1, arrived);
    job.deliver();
    job.stop(victim);
    job.arrive_from(arrived);
    job.finish();
    job.expect(fault::timeout, victim, "did not finish joining");
  }
}

TEST_CASE("a process that never comes is named, though another has stopped") {
  uneven_job job;
  job.arrive_from(1, many - 1);
  job.deliver();
  job.stop(1);
  job.finish();
  for (int process = 2; process < many - 1; ++process)
    REQUIRE(job.node(process).refusal().value().report ==
            "rank 448 did not join the job within 10 s");
}

TEST_CASE("a large job names a process that is out of reach, fails or does not fit") {
  for (int suspect : {1, 17, 273}) {
    uneven_job hidden;
    hidden.hide(suspect);
    hidden.arrive_from(1);
    hidden.finish();
    hidden.expect(fault::lost, suspect, "ACTORS_ADVERTISE");

    uneven_job spoilt;
    spoilt.spoil(suspect, "has no memory");
    spoilt.arrive_from(1);
    CHECK(spoilt.finish() == seconds{0});
    spoilt.expect(fault::failed, suspect, "has no memory");

    uneven_job resized;
    resized.introduction_of(suspect).processes = many - 1;
    resized.arrive_from(1);
    CHECK(resized.finish() == seconds{0});
    resized.expect(fault::mismatch, suspect, "another job size");
  }
  uneven_job newer;
  ++newer.introduction_of(40).version;
  newer.arrive_from(1);
  newer.finish();
  newer.expect(fault::mismatch, 40, "another protocol version");
}

TEST_CASE("on sockets, a process ends up connected to its neighbours alone") {
  constexpr int size = 40;
  // The processes are threads here, and share one limit.
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  std::promise<std::string> posted;
  std::shared_future<std::string> directions = posted.get_future();
  std::vector<internal_failure> failures(size);
  std::vector<std::future<cluster>> joining;
  joining.reserve(size);
  for (int process = 0; process < size; ++process) {
    joining.push_back(std::async(std::launch::async, [&, process] {
      auto broadcast = [&](std::string& text) {
        process == 0 ? posted.set_value(text) : void(text = directions.get());
      };
      join_settings job;
      job.launch =
          launch_info_from({.process = process, .processes = size, .broadcast = broadcast});
      job.connects_all = false;
      return assemble(job, start_caf_broker, failures[process]);
    }));
  }
  std::vector<cluster> all;
  std::ranges::transform(joining, std::back_inserter(all), &std::future<cluster>::get);

  for (int process = 0; process < size; ++process)
    for (connection_id each : all[process].connections)
      if (each != 0)
        all[process].control->send(each, greeting{process});
  for (int process = 0; process < size; ++process) {
    cluster& own = all[process];
    std::vector<int> expected = ring{own.where}.neighbours_of(process);
    REQUIRE(std::ranges::count(own.connections, 0) == size - std::ssize(expected));
    std::vector<int> heard;
    while (heard.size() < expected.size()) {
      connection_event event = own.control->next(seconds{60}).value();
      if (const auto* hello = message_in<greeting>(event)) {
        CHECK(own.connections[hello->process] == event.from);
        heard.push_back(hello->process);
      }
    }
    std::ranges::sort(heard);
    CHECK(heard == expected);
  }
}

TEST_CASE("a broker that stops closes a connection that it has only just been given") {
  int left_open = 0;
  for (int trial = 0; trial < 100; ++trial) {
    std::array<int, 2> ends{};
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0);
    descriptor other_end{ends[1]};
    internal_failure failure;
    connection_table table{key_from("secret"), 0, 2, {.on_event = [](const connection_event&) {}}};
    start_caf_broker(table, failure)
        ->send(add_connection{1, std::make_shared<descriptor>(ends[0])});
    left_open += fcntl(ends[0], F_GETFD) != -1 ? 1 : 0;
  }
  CHECK(left_open == 0);
}

} // namespace
} // namespace starting
