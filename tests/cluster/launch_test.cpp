// `actors run`, `actors status` and other launchers, with real processes.

#include "cluster/scenes.hpp"

namespace launching {
namespace {

using namespace support;

const std::string three_on_a_host = "members 0 1 2\nlocal ranks 0 1 2\nranks on the host 3 3 3\n";

/// Starts the scene "idle" on rank 1 of 3 as $job, and waits until that rank is there.
const std::string idle_job = R"(
  exec 3< <(exec $actors run -n 3 $scenario idle 1); job=$!
  read -r line <&3
)";

TEST_CASE("actors run makes one job of its processes, again and again") {
  program_result result = launch(3, {"calls"}, {"SCENARIO_RUNS=3"});
  CHECK(result.err == "");
  CHECK(result.out == three_on_a_host + three_on_a_host + three_on_a_host);
  CHECK(result.status == 0);
  CHECK(launch(2, {"calls"}, {"SCENARIO_RANKS=2"}).out.starts_with("members 0 1 2 3\n"));
  CHECK(launch(1, {"calls"}).out.starts_with("members 0\n"));
}

TEST_CASE("two jobs that start together on one host stay apart") {
  program_result result =
      run_script("$actors run -n 3 $scenario calls & $actors run -n 2 $scenario calls && wait $!");
  CHECK(occurrences(result.out, "members 0 1 2\n") == 1);
  CHECK(occurrences(result.out, "members 0 1\n") == 1);
  CHECK(result.status == 0);
}

TEST_CASE("the report is printed once, though every process dies of the verdict") {
  program_result result = launch(4, {"mismatch", "2"});
  CHECK(occurrences(result.err, "rank 2 is out of step at call 2") == 1);
  CHECK(occurrences(result.err, "they differ in: label") == 1);
  CHECK(occurrences(result.err, "terminate") == 0);
  CHECK(result.status == 1);
}

TEST_CASE("a rank that exits and takes others along is named, and the job fails") {
  program_result result = run_script("SCENARIO_RANKS=3 $scenario exit 1 0");
  CHECK(text(result.err) == holds("rank 1 called exit(0)"));
  CHECK(result.status == 1);
  CHECK(run_script("SCENARIO_RANKS=3 $scenario exit 1 7").status == 7);
  CHECK(run_script("SCENARIO_RANKS=3 $scenario exit all 0").status == 1);
  CHECK(run_script("$scenario exit 0 0").err == "");
}

TEST_CASE("actors run prints a rank's error while the others compute on") {
  program_result result = run_script(R"(
    exec 3< <(exec $actors run -n 2 $scenario throw 0 2>&1); job=$!
    sed '/bad input/q' <&3; kill $job; cat <&3)");
  CHECK(occurrences(result.out, "rank 0  bad input") == 1);
}

TEST_CASE("actors run prints a rank's error even if it is ended at once") {
  scratch_folder folder;
  program_result result = run_script("export ACTORS_REPORT=" + folder.path("report.json") + R"(
    $actors run -n 2 $scenario throw 0 & job=$!
    until [ -e "$ACTORS_REPORT" ]; do sleep 0.01; done; kill $job; wait $job)");
  CHECK(occurrences(result.err, "rank 0  bad input") == 1);
}

TEST_CASE("a straggler is ended after the verdict that names it") {
  program_result result = launch(3, {"idle", "1"}, {"ACTORS_TIMEOUT=1"});
  CHECK(occurrences(result.err, "rank 1 did not arrive within") == 1);
  CHECK(text(result.err) == holds("ending what is left of the job: process 1"));
  CHECK(result.status == 1);
}

TEST_CASE("what a process has buffered is written before actors run ends it") {
  program_result straggler = launch(2, {"unflushed", "1"}, {"ACTORS_TIMEOUT=1"});
  CHECK(text(straggler.err) == holds("ending what is left of the job: process 1"));
  CHECK(straggler.out == "buffered, and no whole line");

  program_result terminated = run_script(R"(
    exec 4>&1; exec 3< <(exec $actors run -n 2 --prefix $scenario unflushed 1 2>&1 >&4); job=$!
    read -r line <&3; kill -TERM $job; cat <&3 >&2)");
  CHECK(terminated.out == "[1] buffered, and no whole line");
}

TEST_CASE("actors run fails if it cannot pass output on") {
  program_result full = run_script("$actors run -n 2 --prefix echo result >/dev/full");
  CHECK(full.err == "actors: cannot pass on the job's output: No space left on device\n");
  CHECK(full.status == 1);
  CHECK(run_script("$actors run -n 2 sh -c 'echo warning >&2' 2>/dev/full").status == 1);

  program_result unread = run_script("set -o pipefail; $actors run -n 2 --prefix yes | head -n 1");
  CHECK(text(unread.err) == holds("cannot pass on the job's output: Broken pipe"));
  CHECK(unread.status != 0);
}

TEST_CASE("output can be prefixed, and the program's own flags and status are passed on") {
  program_result result = run_script(
      "$actors run -n 2 --prefix sh -c 'echo out -n; echo err >&2; exit $((ACTORS_PROCESS * 7))'");
  CHECK(occurrences(result.out, "[0] out -n\n") + occurrences(result.out, "[1] out -n\n") == 2);
  CHECK(text(result.err) == holds("[1] err\n"));
  CHECK(text(result.err) == holds("process 1 exited with status 7"));
  CHECK(result.status == 7);
  CHECK(run_script("$actors run -n 2 -- ./no-such-program").err ==
        "actors: cannot run ./no-such-program: No such file or directory\n");
}

TEST_CASE("a process that exits before it joins is named, be it the first or another") {
  for (std::string process : {"0", "2"}) {
    program_result result = run_script("$actors run -n 3 sh -c '[ $ACTORS_PROCESS = " + process +
                                       " ] && exit 3; exec $0 calls' $scenario");
    CHECK(text(result.err) == holds("rank " + process +
                                    " is lost before the job has started: its "
                                    "process exited with status 3"));
    CHECK(result.status == 1);
  }
}

TEST_CASE("actors status shows where each rank is, and Ctrl-C ends the job") {
  program_result result = run_script("set -m;" + idle_job + R"(
    until $actors status $job | grep -q 'ranks 0, 2 *waiting'; do :; done
    $actors status $job; kill -INT $job; wait $job)");
  CHECK(text(result.out) == holds("3 ranks in 3 processes"));
  CHECK(text(result.out) == holds("waiting for rank 1 in barrier \"awaited\""));
  CHECK(text(result.out) == holds("running, after all_gather"));
  CHECK(result.status == 130);
  CHECK(text(run_script("$actors status $$").err) == holds("is not running a job"));
}

TEST_CASE("under nohup a hang-up leaves the job alone") {
  CHECK(run_script("trap '' HUP; $actors run -n 2 sh -c 'kill -HUP $PPID'").status == 0);
}

// The pipe ends only when every process that inherited it has.
TEST_CASE("a launcher that is killed leaves no process behind, not even a grandchild") {
  program_result result = run_script(R"(
    exec 3< <(exec $actors run -n 2 sh -c '$0 idle 1; :' $scenario); job=$!
    read -r line <&3; kill -KILL $job; cat <&3; echo gone)");
  CHECK(result.out == "gone\n");
}

TEST_CASE("the variables of Slurm and torchrun make a job on one host") {
  for (std::string variables :
       {"SLURM_PROCID=$rank SLURM_STEP_NUM_TASKS=3 SLURM_JOB_ID=$$ SLURM_STEP_ID=0",
        "RANK=$rank WORLD_SIZE=3 LOCAL_RANK=$rank LOCAL_WORLD_SIZE=3 TORCHELASTIC_RUN_ID=$$"})
    CHECK(run_script("for rank in 0 1 2; do " + variables + " $scenario calls & done; wait").out ==
          three_on_a_host);
  CHECK(run_script("SLURM_PROCID=0 SLURM_NTASKS=3 SLURM_JOB_ID=1 $scenario calls")
            .out.starts_with("members 0\n"));
}

TEST_CASE("variables that make no sense, or leave out what several hosts need, are named") {
  auto error_with = [](const std::string& variables) {
    return text(run_script(variables + " $scenario calls").err);
  };
  CHECK(error_with("ACTORS_PROCESS=2 ACTORS_PROCESSES=2") ==
        holds("ACTORS_PROCESS is \"2\", but must be a whole number from 0 to 1"));
  CHECK(error_with("RANK=0 LOCAL_RANK=0 WORLD_SIZE=4 LOCAL_WORLD_SIZE=2") ==
        holds("need ACTORS_ADDRESS"));
  CHECK(error_with("ACTORS_PROCESS=0 ACTORS_PROCESSES=2 ACTORS_ADDRESS=localhost:1") ==
        holds("set ACTORS_SECRET"));
  CHECK(error_with("ACTORS_PROCESS=0 ACTORS_PROCESSES=2 ACTORS_ADDRESS=localhost "
                   "ACTORS_SECRET=12345678") == holds("must be host:port"));
}

TEST_CASE("both mpiruns start a job, and an MPI program starts one from its communicator") {
  for (const auto& [mpi, flags] : {std::pair<std::string, std::string>{"mpich", ""},
                                   {"openmpi", "--allow-run-as-root --oversubscribe "}}) {
    if (run_script("command -v mpirun." + mpi).status != 0) {
      skip("there is no mpirun." + mpi);
      continue;
    }
    std::string mpirun = std::string{"mpirun."}.append(mpi).append(" -n 3 ").append(flags);
    CHECK(run_script("SCENARIO_RUNS=2 " + mpirun + "$scenario calls").out ==
          three_on_a_host + three_on_a_host);
    CHECK(text(run_script(mpirun + "$scenario mismatch 1").err) == holds("rank 1 is out of step"));
    if (std::string example = ACTORS_TEST_SCENARIO "-" + mpi; std::filesystem::exists(example))
      CHECK(run_script(mpirun + example).out == "3 ranks have the sum 3\n");
    else
      skip("this build has no program that links " + mpi);
  }
}

TEST_CASE("a job that may not have its shared memory says what it needs and what to do") {
  program_result result =
      run_script("$actors run -n 2 sh -c 'ulimit -f 100; exec $0 calls' $scenario");
  CHECK(text(result.err) == holds("MiB of address space"));
  CHECK(text(result.err) == holds("ACTORS_TRANSPORT=mailbox"));
  CHECK(result.status == 1);
}

TEST_CASE("all processes hear why one cannot share its buffers or pin its ranks") {
  for (auto [variable, obstacle] : {std::pair{"ACTORS_SHARE_BUFFERS", "ulimit -f 1000000"},
                                    {"ACTORS_PIN", "export HWLOC_COMPONENTS=stop"}}) {
    program_result result = run_script(
        std::string{variable} + "=1 $actors run -n 3 sh -c 'if [ $ACTORS_PROCESS = 1 ]; then " +
        obstacle + "; fi; exec $0 calls' $scenario");
    CHECK(text(result.err) == holds("failed to start: the option "));
    CHECK(occurrences(result.err, "is lost") == 0);
    CHECK(result.status == 1);
  }
}

TEST_CASE("a job runs with a full /dev/shm") {
  words isolated{"unshare", "--map-root-user", "--mount"};
  std::string fill =
      "mount -t tmpfs -o size=4k none /dev/shm && head -c 4096 /dev/zero >/dev/shm/full";
  if (run_script(fill, isolated).status != 0)
    skip("this user may not mount a file system");
  else
    CHECK(run_script(fill + " && $actors run -n 3 $scenario calls", isolated).out ==
          three_on_a_host);
}

} // namespace
} // namespace launching
