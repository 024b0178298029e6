// How `actors check` gets into a program, and what it says when it cannot.

#include "check/mpi/mpi_jobs.hpp"

namespace mpi_jobs {
namespace {

program_result check(std::vector<std::string> words) {
  words.insert(words.begin(), {program_path("actors"), "check"});
  return run_program(words);
}

void expect_refusal(const program_result& result, const std::string& cause) {
  CHECK(result.status == 1);
  CHECK(result.out == "");
  CHECK(text(result.err) == holds(cause));
  CHECK(occurrences(result.err, "\n") == 1);
}

TEST_CASE("a program that cannot be checked is not run") {
  expect_refusal(check({"no-such-program"}), "cannot run no-such-program");
  expect_refusal(check({"./no-such-program"}), "No such file");
  expect_refusal(check({built + "static-mpi-user"}), "its MPI is linked statically");
  expect_refusal(check({built + "other-mpi-user"}), "unknown MPI (Other MPI 1.0)");
  expect_refusal(check({"--mpi", "openmpi", built + "other-mpi-user"}), "does not fit");
}

TEST_CASE("a script that hides its program from the checks is told on") {
  // The pipe stays open until the notice is written.
  program_result result = run_program({"bash", "-c", R"("$0" check sh -c "$1" 2>&1 | cat)",
                                       program_path("actors"), built + "static-mpi-user"});
  CHECK(text(result.out) == holds("it ran"));
  CHECK(text(result.out) == holds("nothing was checked"));
}

TEST_CASE("a program keeps its arguments and its status") {
  program_result result = check({"sh", "-c", "echo $0 $1; exit 7", "--wait", "--help"});
  CHECK(result.out == "--wait --help\n");
  CHECK(result.status == 7);
}

TEST_CASE("a program is checked behind a script, and beside a profiler") {
  batch jobs;
  for (const std::string& mpi : mpis())
    jobs.script(mpi,
                fmt::format("$mpirun env LD_PRELOAD={}libprofiler-{}.so $actors check sh -c 'true "
                            "| cat; $scenes root; exit $?'",
                            built, mpi),
                [](const program_result& result) {
                  CHECK(result.status != 0);
                  CHECK(text(result.out) == holds("the profiler saw MPI_Bcast"));
                  CHECK(text(result.err) == holds("rank 1 is out of step at call 1"));
                });
}

TEST_CASE("a program may finalize as it exits") {
  batch jobs;
  for (const std::string& mpi : mpis())
    jobs.passes(mpi, "--mpi " + mpi + " $scenes sum");
}

TEST_CASE("a missing layer is named") {
  std::string mpi = mpis().front();
  std::string copy = R"(mkdir -p $folder/bin "$folder/bin/)" ACTORS_CHECK_FOLDER R"("
      cp $actors $folder/bin
      cp $(dirname $actors)/)" ACTORS_CHECK_FOLDER
                     "/libactors-check.so $folder/bin/" ACTORS_CHECK_FOLDER;
  expect_refusal(run_with(mpi, copy + "; $folder/bin/actors check $scenes sum"),
                 "libactors-check-" + mpi + ".so is missing");
}

TEST_CASE("a job across two hosts needs no settings") {
  std::string two_hosts = ACTORS_TEST_SOURCE_DIR "/scripts/two-hosts";
  if (run_program({two_hosts, "true"}).status != 0) {
    skip("this user may not make network namespaces");
    return;
  }
  std::string shell = ACTORS_TEST_SOURCE_DIR "/tests/cluster/launchers/remote-shell";
  batch jobs;
  for (const std::string& mpi : mpis()) {
    std::string hosts =
        mpi == "mpich" ? "-launcher ssh -launcher-exec " + shell + " -localhost $ADDRESS_A -hosts"
                       : "--mca btl self,tcp --mca plm_rsh_agent " + shell + " --host";
    jobs.script(
        mpi,
        fmt::format("{} bash -c 'for scene in sum root; do $mpirun {} $ADDRESS_A:1,$ADDRESS_B:2 "
                    "$actors check $scenes $scene && echo $scene passed; done'",
                    two_hosts, hosts),
        [](const program_result& result) {
          CHECK(text(result.out) == holds("sum passed"));
          CHECK(result.status != 0);
          CHECK(occurrences(result.err, "rank 1 is out of step") == 1);
        });
  }
}

} // namespace
} // namespace mpi_jobs
