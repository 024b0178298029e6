// Networks that fail halfway, and jobs too large to be fully connected. ACTORS_TEST_PROCESSES and
// ACTORS_TEST_HOSTS set the sizes of those.

#include "cluster/scenes.hpp"

namespace half_failing {
namespace {

using namespace support;

constexpr const char* hosts_script = ACTORS_TEST_SOURCE_DIR "/tests/cluster/on-hosts";

int size_from(const char* variable) {
  const char* wanted = std::getenv(variable);
  return wanted != nullptr ? std::stoi(wanted) : 12;
}

bool can_make_hosts() {
  static const bool can = run_program({hosts_script, "1", "sh", "-c", "$FILTER 0 accept"}).out ==
                          "process 0 succeeded\n";
  if (!can)
    skip("this user may not make network namespaces, or filter their packets");
  return can;
}

/// Rank 0 runs the shell command `fault` while the job makes calls, and the survivors shrink.
program_result after_fault(int hosts, const std::string& fault, const std::string& ucx) {
  return run_program(
      {hosts_script, std::to_string(hosts), ACTORS_TEST_SCENARIO, "cut", "0", fault},
      {is_sanitized ? "ACTORS_LOST_AFTER=3" : "ACTORS_LOST_AFTER=2", "ACTORS_UCX=" + ucx});
}

TEST_CASE("a firewall that answers with resets proves no death, so only one side goes on") {
  if (!can_make_hosts())
    return;
  program_result result = after_fault(3, R"(
    reject() {
      $FILTER $1 "tcp flags & rst == rst accept; ip saddr { $2 } meta l4proto tcp reject with tcp reset"
    }
    reject 2 '192.0.2.1, 192.0.2.2' & reject 0 192.0.2.3 & reject 1 192.0.2.3; wait)",
                                      "0");
  INFO(text(result.out), text(result.err));
  CHECK(text(result.out) == holds("members 0 1\n"));
  CHECK(text(result.out) == holds("rank 2 may not shrink\n"));
  CHECK(occurrences(result.out, "succeeded") == 2);
}

TEST_CASE("a host that hears no large packet is the one that is lost, even if it leads") {
  if (!can_make_hosts())
    return;
  for (auto [deaf, ucx] : {std::pair{"0", "0"}, std::pair{"2", "1"}}) {
    program_result result =
        after_fault(3, std::string{"$FILTER "} + deaf + " 'meta length > 1400 drop'", ucx);
    INFO(text(result.out), text(result.err));
    CHECK(occurrences(result.out, std::string{"got lost "} + deaf + "\n") == 3);
    CHECK(text(result.out) == holds(deaf[0] == '0' ? "members 1 2\n" : "members 0 1\n"));
    CHECK(occurrences(result.out, "succeeded") == 2);
  }
}

TEST_CASE("payloads that stall between two hosts are warned of, and the verdict names both") {
  if (!can_make_hosts())
    return;
  program_result result =
      after_fault(4, "$FILTER 1 'ip saddr 192.0.2.1 meta length > 1400 drop'", "0");
  INFO(text(result.out), text(result.err));
  CHECK(text(result.err) == holds("payloads from process 0 to process 1 have not moved"));
  CHECK(text(result.err) == holds("rank 1 is in "));
  CHECK(occurrences(result.out, "got lost 0 1\n") == 3);
  CHECK(text(result.out) == holds("members 0 2 3\n"));
}

TEST_CASE("a suspended process does not hold up a mismatch of others, even if it leads") {
  for (std::string sleeper : {"0", "4"}) {
    program_result result = run_program(
        {program_path("actors"), "run", "-n", "5", ACTORS_TEST_MISHAPS, "mismatch", "2", sleeper});
    INFO(text(result.out), text(result.err));
    CHECK(occurrences(result.out, "got mismatch 2\n") == 5);
    CHECK(text(result.out) == holds("no answer from the process of rank " + sleeper));
    CHECK(result.status == 1);
  }
}

/// `start` goes before the program.
void check_large_job(int size, const words& start) {
  auto play = [&](const std::string& scene, int rank) {
    words command = start;
    command.insert(command.end(), {ACTORS_TEST_MISHAPS, scene, std::to_string(rank)});
    return run_program(command);
  };
  std::string guilty = std::to_string(size - 5);
  CHECK(occurrences(play("mismatch", size - 5).out, "got mismatch " + guilty + "\n") == size);
  for (int victim : {0, size - 5}) {
    program_result result = play("kill", victim);
    INFO(text(result.err));
    CHECK(occurrences(result.out, "got lost " + std::to_string(victim) + "\n") == size - 1);
    std::size_t last = result.out.find(std::to_string(size - 1) + " survivors");
    REQUIRE(last != std::string::npos);
    MESSAGE(result.out.substr(last, result.out.find('\n', last) - last));
  }
}

TEST_CASE("a job of many processes names a mismatch and survives a kill") {
  int size = size_from("ACTORS_TEST_PROCESSES");
  check_large_job(size, {program_path("actors"), "run", "-n", std::to_string(size)});
}

TEST_CASE("a job of many hosts names a mismatch and survives a kill") {
  if (int size = size_from("ACTORS_TEST_HOSTS"); can_make_hosts())
    check_large_job(size, {hosts_script, std::to_string(size)});
}

} // namespace
} // namespace half_failing
