// Whole jobs whose payloads are short of memory, of descriptors or of an address.

#include "support/jobs.hpp"
#include "support/program.hpp"

#include <arpa/inet.h>
#include <unistd.h>

namespace {

using namespace support;

void expect_failure_of_rank_1(const std::string& scene, const std::string& cause,
                              const std::vector<std::string>& environment) {
  if (is_sanitized) {
    skip("a sanitizer needs memory and descriptors of its own");
    return;
  }
  scratch_folder folder;
  program_result result = run_program({program_path("actors"), "run", "-n", "4", "sh", "-c",
                                       R"(ACTORS_HOST=h$ACTORS_PROCESS exec "$0" "$@")",
                                       ACTORS_TEST_SCENARIO, scene, folder.path("sign")},
                                      environment);
  INFO(scene, " with ", environment.front(), "\n", text(result.out), text(result.err));
  CHECK(result.status == 1);
  CHECK(text(result.err) == holds("rank 1 failed"));
  CHECK(text(result.err) == holds(cause));
  for (const char* blame :
       {"are lost", "rank 0 is lost", "rank 2 is lost", "rank 3 is lost", "not moved"})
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
  for (const char* way : {"ACTORS_UCX=0", "UCX_NET_DEVICES=lo"})
    expect_failure_of_rank_1("called", "Too many open files", {way});
}

TEST_CASE("a job reaches its process 0 after a later job has taken their address") {
  // A socket that does not listen keeps the port from others, and lets the jobs have it.
  int holder = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  int yes = 1;
  setsockopt(holder, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  sockaddr_in place{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  socklen_t length = sizeof place;
  REQUIRE(bind(holder, reinterpret_cast<sockaddr*>(&place), length) == 0);
  getsockname(holder, reinterpret_cast<sockaddr*>(&place), &length);

  std::vector processes(2, job_of(1, actors::transport_kind::mailbox));
  for (int process : {0, 1})
    processes[process].ticket = {.process = process,
                                 .processes = 2,
                                 .address = "127.0.0.1:" + std::to_string(ntohs(place.sin_port)),
                                 .secret = "between us"};
  auto count = [](actors::rank_context& self) {
    CHECK(self.world().all_reduce_value(1, actors::sum) == 2);
  };
  for (const std::exception_ptr& thrown : in_each_process(processes, [&](const auto& own) {
         actors::group earlier{own};
         actors::run(own, count);
         earlier.submit(count).get();
       }))
    CHECK(!thrown);
  close(holder);
}

} // namespace
