// Services as threads and as processes. Each test starts this program again under `actors run`,
// where every process plays the test's scene. One file, because CAF's headers are slow to compile.

#include "actors/service_scenes.hpp"
#include "support/program.hpp"

#include <filesystem>
#include <random>
#include <thread>

#include <netinet/in.h>
#include <unistd.h>

namespace scenes {
namespace {

using namespace support;
using namespace std::chrono_literals;
using actors::service_error;

using scene = void (*)();

struct launch {
  /// How many processes are to get to the end of the scene with no failed check.
  int survivors = 3;
  int status = 0;
  std::vector<std::string> environment = {};
};

bool is_launched() {
  return std::getenv("ACTORS_PROCESS") != nullptr;
}

/// Plays `act` in three processes, and returns the launcher's standard error. A launched process
/// plays it only once, and its result is empty.
std::string on_processes(scene act, launch expected = {}) {
  static bool has_played = false;
  if (is_launched()) {
    if (!std::exchange(has_played, true))
      act();
    return {};
  }
  std::string name = doctest::getContextOptions()->currentTest->m_name;
  std::ranges::replace(name, ',', '?');
  expected.environment.insert(expected.environment.begin(), "ACTORS_JOIN=1");
  program_result job =
      run_program({program_path("actors"), "run", "-n", "3",
                   std::filesystem::read_symlink("/proc/self/exe"), "--test-case=" + name},
                  expected.environment);
  INFO(text(job.out + job.err));
  int passed = 0;
  for (std::size_t at = 0; (at = job.out.find("Status: SUCCESS", at)) != std::string::npos; ++at)
    ++passed;
  CHECK(passed == expected.survivors);
  CHECK(job.status == expected.status);
  CHECK(job.err.find("Sanitizer") == std::string::npos);
  return job.err;
}

void everywhere(scene act) {
  if (!is_launched())
    act();
  on_processes(act);
}

std::uint16_t free_port() {
  int probe = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  socklen_t length = sizeof address;
  REQUIRE(bind(probe, reinterpret_cast<sockaddr*>(&address), length) == 0);
  getsockname(probe, reinterpret_cast<sockaddr*>(&address), &length);
  close(probe);
  return ntohs(address.sin_port);
}

void check_verdict(const caf::expected<std::string>& reply, const std::string& part) {
  actors::service_failure failure = failure_of(reply);
  CHECK(failure.code == service_error::verdict);
  CHECK(text(failure.message) == holds(part));
}

TEST_CASE("requests from all processes reach all ranks in one order") {
  everywhere([] {
    player self;
    CHECK(self.service.size() == 4);
    CHECK(self.service.is_local(2) == (self.processes == 1 || self.process == 1));
    CHECK(self.all("rank") == "0 1 2 3");
    constexpr int each = 30;
    std::vector<decltype(self.send_all(""))> replies;
    replies.reserve(each);
    for (int number = 0; number < each; ++number)
      replies.push_back(self.send_all("add", 100 * self.process + number));
    for (int number = 0; number < each; ++number)
      CHECK(std::stoi(value_of(replies[number]())) == 100 * self.process + number);
    while (std::stoi(self.all("count")) < each * self.processes) {
    }
    for (int rank = 0; rank < 4; ++rank) {
      CHECK(self.one(rank, "where") == "rank " + std::to_string(rank) + " of 4");
      CHECK(self.one(rank, "log") == self.one(0, "log"));
    }
    CHECK(failure_of(self.send_all("refuse", 3)()).message == "not here");
    CHECK(self.warned().empty());
  });
}

TEST_CASE("a large request is gathered in rank order") {
  everywhere([] {
    player self;
    if (!self.is_last)
      return;
    std::string bytes = "0123" + std::string(3'000'000, 'x');
    auto parts =
        value_of(ask<std::vector<std::string>>(self.system, self.service.group(), parcel{bytes}));
    REQUIRE(parts.size() == 4);
    for (std::size_t rank = 0; rank < 4; ++rank)
      CHECK((parts[rank] == bytes.substr(rank)));
  });
}

TEST_CASE("two services of the same processes stay apart") {
  auto make_two = [] {
    if (const char* port = std::getenv("ACTORS_TEST_PORT")) {
      setenv("ACTORS_ADDRESS", (std::string{"127.0.0.1:"} + port).c_str(), 1);
      setenv("ACTORS_SECRET", "between-the-three-of-us", 1);
    }
    player first;
    player second;
    first.check_in();
    CHECK(second.all("count") == "0 0 0 0");
  };
  on_processes(make_two);
  on_processes(make_two, {3, 0, {"ACTORS_TEST_PORT=" + std::to_string(free_port())}});
}

TEST_CASE("an exit sent to a rank ends the service, although its sender drops all handles") {
  on_processes([] {
    player self;
    self.check_in();
    if (self.is_last)
      caf::anon_send_exit(self.service.rank(0), caf::exit_reason::user_shutdown);
    else
      CHECK(self.await_end().code == service_error::stopped);
    CHECK(self.warned().empty());
  });
}

TEST_CASE("a listener that holds the service does not keep it alive") {
  everywhere([] {
    player self;
    auto listen = [](const log_service::group_actor& group) -> caf::behavior {
      return {[group](const actors::service_restart& /*news*/) {}};
    };
    actors::watch_restarts(self.service.group(), self.system.spawn(listen, self.service.group()));
    CHECK(self.all("rank") == "0 1 2 3");
  });
}

TEST_CASE("a message that is forwarded without end fails alone") {
  everywhere([] {
    player self;
    if (!self.is_last)
      return;
    self.all("add", 7);
    actors::service_failure failure = failure_of(self.send_one(0, "circle")());
    CHECK(failure.code == service_error::message_failed);
    CHECK(text(failure.message) == holds("forwarded 1000 times"));
    CHECK(self.all("count") == "1 1 1 1");
  });
}

TEST_CASE("a reducing function that throws fails only its request") {
  everywhere([] {
    player self;
    actors::service_failure failure = failure_of(self.send_all("empty")());
    CHECK(failure.code == service_error::message_failed);
    CHECK(text(failure.message) == holds("an empty answer"));
    CHECK(self.all("rank") == "0 1 2 3");
  });
}

TEST_CASE("a service that is idle is not late, and serves the one process that still uses it") {
  on_processes([] {
    actors::service_options options;
    options.job.timeout = is_sanitized ? 3s : 1s;
    player self{options};
    if (!self.is_last)
      return;
    CHECK(self.all("add", 1) == "1 1 1 1");
    std::this_thread::sleep_for(1.5 * *options.job.timeout);
    CHECK(self.all("count") == "1 1 1 1");
  });
}

TEST_CASE("handlers and receives send to other ranks, and a receive forwards its reply") {
  everywhere([] {
    player self;
    if (!self.is_last)
      return;
    for (int round = 1; round <= 10; ++round) {
      self.all("pass");
      std::string two = with_space(std::to_string(round), std::to_string(round));
      CHECK(self.all("count") == with_space(two, two));
    }
    CHECK(self.one(1, "pass", 3) == "rank 1 of 4");
    CHECK(self.all("count") == "10 10 10 11");
    for (int first = 0; first < 4; ++first)
      CHECK(self.one(first, "find", 2) == "rank 2 of 4");
  });
}

TEST_CASE("under fails_message an exception in a receive leaves every rank its state") {
  everywhere([] {
    player self{{.on_receive_failure = actors::receive_failure::fails_message}};
    if (!self.is_last)
      return;
    self.all("add", 7);
    auto check_fails = [&](int rank, const std::string& verb, int number, const std::string& part) {
      actors::service_failure failure = failure_of(self.send_one(rank, verb, number)());
      CHECK(failure.code == service_error::message_failed);
      CHECK(text(failure.message) == holds(part));
    };
    check_fails(1, "throw", 0, "rank 1 failed on the message scenes::letter: a bad letter");
    check_fails(3, "pass", 4, "rank 4 is out of range");
    check_fails(2, "call", 0, "barrier");
    if (self.processes > 1)
      check_fails(2, "stray", 0, "must list to_rank<scenes::stray>");
    CHECK(self.all("count") == "1 1 1 1");
    CHECK(text(self.warned()) == holds("rank 3 failed on the message"));
  });
}

TEST_CASE("clients are told of each restart, whatever its cause") {
  everywhere([] {
    actors::service_options options{.restarts = 5};
    options.job.timeout = is_sanitized ? 3s : 1s;
    player self{options, 4};
    auto check_restart = [&](int count, const std::string& part) {
      actors::service_restart news = self.next_restart();
      CHECK(news.count == count);
      CHECK(news.ranks == ranks{0, 1, 2, 3});
      CHECK(text(news.message) == holds(part));
      CHECK(actors::explain(news.json).starts_with("rank"));
    };
    self.check_in();
    if (self.is_last) {
      check_verdict(self.send_one(2, "throw")(), "a bad letter");
      CHECK(self.all("count") == "0 0 0 0");
      CHECK_FALSE(self.listener->mailbox().empty());
      check_verdict(self.send_all("throw", 3)(), "a bad command");
      check_verdict(self.send_all("stick", 1)(), "rank 1 did not finish");
      check_verdict(self.send_one(2, "stick")(), "rank 2 did not finish");
      check_verdict(self.send_all("desert", 0)(), "the others are waiting");
      CHECK(self.all("rank") == "0 1 2 3");
    }
    check_restart(1, "a bad letter");
    check_restart(2, "a bad command");
    check_restart(3, "rank 1 did not finish");
    check_restart(4, "rank 2 did not finish");
    check_restart(5, "the others are waiting");
    self.props.lifted.count_down();
  });
}

TEST_CASE("a handler awaits another actor without a worker, until the service is told to exit") {
  everywhere([] {
    player self;
    self.check_in();
    if (self.is_last) {
      CHECK(self.all("ask", 5) == "40 40 40 40");
      CHECK(self.all("ask", -1) == "error error error error");
      CHECK(self.all("ask", 0) == "late late late late");
      self.props.has_begun.clear();
      auto waiting = self.send_all("wait");
      self.props.has_begun.wait(false);
      caf::anon_send_exit(self.service.rank(0), caf::exit_reason::user_shutdown);
      CHECK(failure_of(waiting()).code == service_error::stopped);
    } else {
      CHECK(self.await_end().code == service_error::stopped);
    }
  });
}

/// The process of the rank ACTORS_TEST_VICTIM is killed in a request, while all have others open.
void kill_in_request() {
  int victim = variable("ACTORS_TEST_VICTIM", 0);
  int restarts = variable("ACTORS_TEST_RESTARTS", 1);
  if (variable("ACTORS_TEST_HOSTS", 0) != 0)
    setenv("ACTORS_HOST", std::getenv("ACTORS_PROCESS"), 1);
  player self{{.restarts = restarts}, 3};
  std::string loss = victim == 0 ? "rank 0 is lost" : "ranks 1-2 are lost";
  std::optional<decltype(self.send_all(""))> held;
  if (self.is_last)
    held.emplace(self.send_all("hold", victim));
  self.props.has_begun.wait(false);
  auto queued = self.send_all("rank");
  auto for_victim = self.send_one(victim, "where");
  self.await_queue();
  self.props.lifted.count_down();

  if (held)
    check_verdict((*held)(), loss);
  if (victim == 0 || restarts == 0)
    check_verdict(queued(), loss);
  else
    CHECK(value_of(queued()) == "0 1");
  CHECK_FALSE(static_cast<bool>(for_victim()));
  if (restarts == 0) {
    CHECK(text(self.await_end().message) == holds(loss));
    return;
  }
  actors::service_restart news = self.next_restart();
  CHECK(news.count == 1);
  CHECK(news.ranks == (victim == 0 ? ranks{1, 2, 3} : ranks{0, 3}));
  CHECK(text(news.message) == holds("killed by signal 9"));
  CHECK(self.all("add", 5) == (victim == 0 ? "5 5 5" : "5 5"));
  CHECK(self.one(3, "where") == (victim == 0 ? "rank 2 of 3" : "rank 1 of 2"));
  CHECK(self.one(3, "find", 0) == (victim == 0 ? "rank 0 of 3" : "rank 0 of 2"));
  check_verdict(self.send_one(victim, "where")(), loss);
}

TEST_CASE("when a process is killed every open request is answered, and the survivors go on") {
  for (std::string victim : {"ACTORS_TEST_VICTIM=0", "ACTORS_TEST_VICTIM=1"}) {
    on_processes(kill_in_request, {2, 0, {victim}});
    on_processes(kill_in_request, {2, 0, {victim, "ACTORS_TEST_HOSTS=1", "ACTORS_UCX=0"}});
    std::string printed = on_processes(kill_in_request, {2, 1, {victim, "ACTORS_TEST_RESTARTS=0"}});
    CHECK((is_launched() || printed.find(" lost\n") != std::string::npos));
  }
}

TEST_CASE("a silent process is left behind by a majority, but not by a minority") {
  auto suspend = [] {
    actors::service_options options{.restarts = 1};
    options.job.lost_after = is_sanitized ? 4s : 2s;
    options.job.ranks = variable("ACTORS_PROCESS", 0) == 0 ? variable("ACTORS_TEST_RANKS", 1) : 1;
    player self{options};
    if (!self.is_last)
      return;
    check_verdict(self.send_one(0, "signal", SIGSTOP)(), "has not answered");
    if (self.service.size() == 3)
      CHECK(self.all("rank") == "0 1");
    else
      CHECK(text(self.await_end().message) == holds("network split"));
  };
  on_processes(suspend, {2, 0});
  on_processes(suspend, {2, 1, {"ACTORS_TEST_RANKS=2"}});
}

/// Ends this process's oldest TCP connection, which is the service's to process 0.
void break_first_connection() {
  for (int descriptor = 3; descriptor < 256; ++descriptor) {
    sockaddr_storage peer{};
    socklen_t length = sizeof peer;
    if (getpeername(descriptor, reinterpret_cast<sockaddr*>(&peer), &length) == 0 &&
        peer.ss_family == AF_INET && shutdown(descriptor, SHUT_RDWR) == 0)
      return;
  }
}

TEST_CASE("a request is answered when only its process's connection to the leader breaks") {
  on_processes([] {
    player self{{.restarts = 1}};
    if (!self.is_last)
      return;
    CHECK(self.all("rank") == "0 1 2 3");
    break_first_connection();
    check_verdict(self.send_all("rank")(), "the connection between processes 0 and 2 has failed");
  });
}

int kills() {
  return variable("ACTORS_TEST_SERVICE_KILLS", is_sanitized ? 6 : 20);
}

TEST_CASE("kills at seeded times leave no request unanswered" * doctest::timeout(120 + kills())) {
  auto kill_two = [] {
    std::mt19937 random(variable("ACTORS_TEST_SEED", 0));
    auto spared = static_cast<int>(random() % 3);
    random.discard(variable("ACTORS_PROCESS", 0));
    std::chrono::microseconds life{random() % 60'000};
    player self{{.restarts = 10}};
    self.send_all("rank")();
    std::jthread killer;
    if (self.process != spared)
      killer = std::jthread{[life] {
        std::this_thread::sleep_for(life);
        std::raise(SIGKILL);
      }};
    std::string alone = spared == 1 ? "1 1" : "1";
    for (bool is_alone = false; !is_alone || self.process != spared;) {
      auto to_one = self.send_one(static_cast<int>(random() % 4), "find");
      caf::expected<std::string> added = self.send_all("add", 1)();
      for (const caf::expected<std::string>& reply : {added, to_one()})
        if (!reply)
          check_verdict(reply, " lost");
      is_alone = added && *added == alone;
    }
  };
  for (int seed = 0; seed < kills(); ++seed)
    on_processes(kill_two, {1, 0, {"ACTORS_TEST_SEED=" + std::to_string(seed)}});
}

TEST_CASE("a process that makes another service is named") {
  auto differ = [] {
    actors::group_error error =
        verdict_in([] { player{{.restarts = variable("ACTORS_PROCESS", 0) == 2 ? 1 : 0}}; });
    CHECK(error.kind() == actors::fault::mismatch);
    CHECK(error.suspects() == ranks{3});
    CHECK(text(error.what()) == holds("restarts 1"));
  };
  on_processes(differ, {3, 1});
}

TEST_CASE("services that do not join stay apart, with a warning unless they say so") {
  on_processes([] {
    unsetenv("ACTORS_JOIN");
    actors::service_options options;
    options.job.ranks = 2;
    for (bool is_silent : {true, false}) {
      player self{options};
      CHECK(self.all("rank") == "0 1");
      CHECK((self.warned().find("service_options.job.join") != std::string::npos) == is_silent);
      options.job.join = false;
    }
  });
}

} // namespace
} // namespace scenes
