// Processes that are killed, suspended or cut off. ACTORS_TEST_KILLS sets how many are killed.

#include "cluster/scenes.hpp"

#include <sstream>

namespace losing {
namespace {

using namespace support;

int kills() {
  const char* wanted = std::getenv("ACTORS_TEST_KILLS");
  return wanted != nullptr ? std::stoi(wanted) : is_sanitized ? 24 : 200;
}

TEST_CASE("survivors of two kills at random points shrink, agree and succeed" *
          doctest::timeout(120 + kills())) {
  double slowest = 0;
  for (int seed = 0; seed < kills() / 2; ++seed) {
    int processes = 3 + seed % 3;
    int ranks_each = seed % 4 == 1 ? 2 : 1;
    std::string hosts = seed % 5 == 2 ? "ACTORS_HOST=h$((ACTORS_PROCESS % 2))" : "";
    program_result result = run_script(
        (seed % 7 == 1 ? "ACTORS_SHARE_BUFFERS=1 " : "") + std::string{"SCENARIO_RANKS="} +
        std::to_string(ranks_each) + " ACTORS_TRANSPORT=" + (seed % 7 == 3 ? "mailbox" : "shared") +
        " $actors run -n " + std::to_string(processes) + " sh -c '" + hosts + " exec $0 kills " +
        std::to_string(seed) + "' $scenario");
    INFO("seed ", seed, "\n", text(result.out), text(result.err));
    REQUIRE(result.status == 0);

    std::istringstream tail{result.out.substr(result.out.find("killed"))};
    std::string word;
    std::array<int, 2> killed{};
    double noticed = 0;
    tail >> word >> killed[0] >> killed[1] >> word >> noticed;
    std::string members = "members";
    for (int rank = 0; rank < processes * ranks_each; ++rank)
      if (std::ranges::count(killed, rank / ranks_each) == 0)
        members += " " + std::to_string(rank);
    CHECK(result.out.starts_with(members + "\n"));
    slowest = std::max(slowest, noticed);
  }
  MESSAGE("the slowest survivor had its verdict ", slowest, " s after the kill");
}

TEST_CASE("a killed process is lost with its signal, though its child holds its sockets") {
  for (std::string rank : {"0", "2"}) {
    program_result result = launch(3, {"orphan", rank});
    CHECK(occurrences(result.err, "rank " + rank + " is lost\n") == 1);
    CHECK(text(result.err) == holds("its process was killed by signal 9 (SIGKILL)"));
    CHECK(result.status == 1);
  }
}

TEST_CASE("a process that dies in a handler is lost with what it was sent, and the rest go on") {
  for (std::string rank : {"0", "2"}) {
    program_result result = launch(4, {"messages", rank});
    INFO(text(result.out), text(result.err));
    CHECK(occurrences(result.out, " got lost " + rank + "\n") == 3);
    CHECK(text(result.out) == holds("rank " + rank + " was sent "));
    CHECK(text(result.out) == holds(" in inbox \"doomed\""));
    CHECK(text(result.out) == holds(rank == "0" ? "members 1 2 3\n" : "members 0 1 3\n"));
    CHECK(result.status == 0);
  }
}

TEST_CASE("a process that is suspended and resumed in time is only warned about") {
  program_result result = launch(3, {"suspend", "1"}, {"ACTORS_WARN_AFTER=500ms"});
  CHECK(text(result.out) == holds("the process of rank 1 has not answered for"));
  CHECK(text(result.out) == holds("members 0 1 2\n"));
  CHECK(result.status == 0);
}

TEST_CASE("a process that resumes too late finds that it is the one that is lost") {
  program_result result = launch(3, {"exclude", "1"}, {"ACTORS_LOST_AFTER=2"});
  for (std::string line : {"rank 0 got lost 1\n", "rank 2 got lost 1\n", "members 0 2\n",
                           "rank 1 got lost 1\n", "rank 1 may not shrink\n"})
    CHECK(text(result.out) == holds(line));
  CHECK(result.status == 0);
}

TEST_CASE("a job that has recovered from a failed rank does not mind losing its process") {
  program_result result = launch(3, {"discard", "1"});
  CHECK(result.out == "members 0 2\n");
  CHECK(result.status == 0);
}

TEST_CASE("a connection that breaks between living processes lets only one of them carry on") {
  for (std::string hosts : {"one", "$ACTORS_PROCESS"}) {
    program_result result = run_script("ACTORS_UCX=0 $actors run -n 2 sh -c 'ACTORS_HOST=" + hosts +
                                       " exec $0 reset 1' $scenario");
    CHECK(text(result.out) == holds("members 0\n"));
    CHECK(text(result.out) == holds("rank 1 may not shrink\n"));
  }
}

/// Plays a scene with a process on the host a or b for each letter of `hosts`.
std::optional<program_result> on_two_hosts(const std::string& hosts, const std::string& scene,
                                           const std::string& variables = "") {
  words wrapper{ACTORS_TEST_SOURCE_DIR "/scripts/two-hosts"};
  if (run_script("true", wrapper).status != 0) {
    skip("this user may not make network namespaces");
    return std::nullopt;
  }
  return run_script("hosts=" + hosts + R"(
    export ACTORS_PROCESSES=${#hosts} ACTORS_ADDRESS=$ADDRESS_A:7000 ACTORS_SECRET=between-us
    unset UCX_NET_DEVICES; pids=()
    for ((n = 0; n < ${#hosts}; ++n)); do
      on=ON_${hosts:n:1}
      ${!on} env ACTORS_PROCESS=$n )" +
                        variables + " $scenario " + scene + R"( & pids+=($!)
    done
    for n in ${!pids[@]}; do wait ${pids[n]} && echo "process $n succeeded"; done)",
                    wrapper);
}

TEST_CASE("a job spans two hosts, through UCX or without it") {
  for (std::string variables : {"ACTORS_UCX=1 SCENARIO_RUNS=2", "ACTORS_UCX=0"}) {
    if (std::optional<program_result> result = on_two_hosts("ABABB", "calls", variables)) {
      CHECK(result->out.starts_with(
          "members 0 1 2 3 4\nlocal ranks 0 0 1 1 2\nranks on the host 2 3 2 3 3\n"));
      CHECK(occurrences(result->out, "succeeded") == 5);
      CHECK(result->err == "");
    }
  }
}

TEST_CASE("when the link is cut only one side carries on: the larger, or that of rank 0") {
  std::string scene = "cut 0 'ip link set dev a down'";
  if (auto result = on_two_hosts("AABBB", scene, "ACTORS_LOST_AFTER=2")) {
    CHECK(text(result->out) == holds("members 2 3 4\n"));
    CHECK(occurrences(result->out, "members") == 1);
    CHECK(occurrences(result->out, "may not shrink") == 2);
    CHECK(occurrences(result->out, "succeeded") == 3);
    CHECK(text(result->err) == holds("its process has not answered for 2 s"));
  }
  if (auto result = on_two_hosts("ABAB", scene, "ACTORS_LOST_AFTER=2")) {
    CHECK(text(result->out) == holds("members 0 2\n"));
    CHECK(occurrences(result->out, "members") == 1);
    CHECK(occurrences(result->out, "succeeded") == 2);
  }
}

TEST_CASE("an address that peers cannot reach is named with its rank and its setting") {
  if (auto result = on_two_hosts("ABA", "calls", "ACTORS_ADVERTISE=198.51.100.1")) {
    CHECK(occurrences(result->err, "rank 1 cannot be reached by process 2 at 198.51.100.1:") == 3);
    CHECK(text(result->err) == holds("ACTORS_ADVERTISE"));
  }
}

} // namespace
} // namespace losing
