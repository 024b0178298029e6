// Processes that have too little memory or too few descriptors for their payloads.

#include "support/jobs.hpp"
#include "support/program.hpp"

namespace {

using namespace support;

void expect_failure_of_rank_1(const std::string& scene, const std::string& cause,
                              const std::vector<std::string>& environment) {
  if (is_sanitized) {
    skip("a sanitizer needs memory and descriptors of its own");
    return;
  }
  scratch_folder folder;
  program_result result = run_program({program_path("actors"), "run", "-n", "3", "sh", "-c",
                                       R"(ACTORS_HOST=h$ACTORS_PROCESS exec "$0" "$@")",
                                       ACTORS_TEST_SCENARIO, scene, folder.path("sign")},
                                      environment);
  INFO(scene, " with ", environment.front(), "\n", text(result.out), text(result.err));
  CHECK(result.status == 1);
  CHECK(text(result.err) == holds("rank 1 failed"));
  CHECK(text(result.err) == holds(cause));
  for (const char* blame : {"are lost", "rank 0 is lost", "rank 2 is lost", "not moved"})
    CHECK((result.out + result.err).find(blame) == std::string::npos);
}

TEST_CASE("a rank that has no memory for what it is sent fails, and no other is blamed") {
  for (const char* way : {"ACTORS_TRANSPORT=mailbox", "ACTORS_UCX=0"})
    expect_failure_of_rank_1("memory", "bad_alloc", {way});
}

TEST_CASE("a rank that has no descriptor for a call fails, and no other is blamed") {
  for (const char* way : {"ACTORS_UCX=0", "UCX_NET_DEVICES=lo"})
    expect_failure_of_rank_1("calling", "Too many open files", {way});
}

TEST_CASE("a rank that has no descriptor to take a call fails, and no other is blamed") {
  expect_failure_of_rank_1("called", "Too many open files", {"ACTORS_UCX=0"});
}

} // namespace
