// Which launcher counts, and jobs that real launchers start across two hosts with no settings.

#include "cluster/scenes.hpp"

#include <csignal>
#include <future>

#include <unistd.h>

namespace launchers {
namespace {

using namespace support;

const std::string folder = ACTORS_TEST_SOURCE_DIR "/tests/cluster/launchers/";
const std::string launched = ACTORS_TEST_LAUNCHED;
const std::string two_and_two = "members 0 1 2 3\nlocal ranks 0 1 0 1\nranks on the host 2 2 2 2\n";

bool has_program(const std::string& name) {
  bool is_there = run_script("command -v " + name).status == 0;
  if (!is_there)
    skip("there is no " + name);
  return is_there;
}

bool has_two_hosts() {
  bool may = run_script("true", {ACTORS_TEST_SOURCE_DIR "/scripts/two-hosts"}).status == 0;
  if (!may)
    skip("this user may not make network namespaces");
  return may;
}

program_result across_hosts(const std::string& script, const words& inside = {}) {
  words wrapper{"env", "-u", "UCX_NET_DEVICES", ACTORS_TEST_SOURCE_DIR "/scripts/two-hosts"};
  wrapper.insert(wrapper.end(), inside.begin(), inside.end());
  return run_script(script, wrapper);
}

/// An mpirun, and how it starts two processes on each host.
struct mpi_launcher {
  std::string name;
  std::string command;
};

const mpi_launcher mpich{"mpich", "mpirun.mpich -launcher ssh -launcher-exec " + folder +
                                      "remote-shell -localhost $ADDRESS_A "
                                      "-hosts $ADDRESS_A:2,$ADDRESS_B:2 -n 4 "};
const mpi_launcher open_mpi{"openmpi", "mpirun.openmpi --allow-run-as-root --bind-to none "
                                       "--mca mpi_yield_when_idle 1 --mca plm_rsh_agent " +
                                           folder +
                                           "remote-shell --host $ADDRESS_A:2,$ADDRESS_B:2 -n 4 "};

std::vector<mpi_launcher> mpiruns() {
  std::vector<mpi_launcher> found;
  for (const mpi_launcher& each : {mpich, open_mpi})
    if (has_program("mpirun." + each.name) && has_two_hosts())
      found.push_back(each);
  return found;
}

/// PMIx is not instrumented, and leaks at exit.
const std::string with_pmix = "env ASAN_OPTIONS=detect_leaks=0 ";

/// A program that never comes to `run` in one process, and ends there once `$done` exists.
std::string without_process(int process) {
  return with_pmix + "ACTORS_TIMEOUT=2 done=$folder/done sh -c '" +
         "if [ ${PMI_RANK:-$PMIX_RANK} != " + std::to_string(process) +
         R"( ]; then $0 calls; touch $done; else until [ -e $done ]; do sleep 0.1; done; fi' $scenario)";
}

const std::string with_folder = "folder=$(mktemp -d); trap 'rm -r $folder' EXIT; ";

TEST_CASE("both mpiruns start jobs across hosts with no settings, again and again") {
  for (const mpi_launcher& mpirun : mpiruns()) {
    INFO(mpirun.name);
    program_result result =
        across_hosts(mpirun.command + with_pmix + "SCENARIO_RUNS=2 $scenario calls");
    CHECK(result.out == two_and_two + two_and_two);
    CHECK(result.err == "");
    CHECK(result.status == 0);
  }
}

// Both hosts have the first address, and nothing leads from the second host to the next.
TEST_CASE(
    "addresses of process 0 that lead nowhere are passed over, and named if there is no other") {
  if (!has_program("mpirun.mpich") || !has_two_hosts())
    return;
  program_result result = across_hosts(R"(
    export ACTORS_UCX=0
    ip address del $ADDRESS_A/24 dev a
    for each in 203.0.113.1/32 198.51.100.1/32 $ADDRESS_A/24; do ip address add $each dev a; done
    $ON_B ip address add 203.0.113.1/32 dev b
    )" + mpich.command + "$scenario calls; ACTORS_TIMEOUT=4 ACTORS_ADVERTISE=198.51.100.1 " +
                                       mpich.command + "$scenario calls");
  CHECK(result.out.starts_with(two_and_two));
  CHECK(text(result.err) == holds("rank 0 cannot be reached by process"));
  CHECK(text(result.err) == holds("198.51.100.1:"));
}

TEST_CASE("a process that never comes is named, though the launcher carries the address") {
  if (is_sanitized) {
    skip("under a sanitizer the others may come too late as well");
    return;
  }
  std::vector<std::pair<std::string, std::future<program_result>>> jobs;
  for (const mpi_launcher& mpirun : mpiruns())
    for (auto [process, report] : {std::pair{3, "rank 3 did not join the job within"},
                                   {0, "rank 0 did not start the job within"}})
      jobs.emplace_back(report, std::async(std::launch::async, across_hosts,
                                           with_folder + mpirun.command + without_process(process),
                                           words{}));
  for (auto& [report, job] : jobs)
    CHECK(text(job.get().err) == holds(report));
}

TEST_CASE("a launcher without a name service passes the address by its barrier") {
  if (!has_program("mpirun.mpich") || !has_two_hosts())
    return;
  std::string mpirun = "I_MPI_ROOT=/ " + mpich.command;
  program_result result = across_hosts(mpirun + "$scenario calls");
  CHECK(result.out == two_and_two);
  CHECK(result.status == 0);
  CHECK(text(across_hosts(with_folder + mpirun + without_process(3)).err) ==
        holds("did not all join the job within 2 s"));
}

TEST_CASE("a program's own MPI works before, beside and after its jobs") {
  for (const mpi_launcher& mpirun : mpiruns()) {
    std::string program = launched + "-" + mpirun.name;
    if (!std::filesystem::exists(program)) {
      skip("this build has no program that links " + mpirun.name);
      continue;
    }
    std::string start = mpirun.command + "env ACTORS_UCX=0 " + program;
    for (const char* steps : {" run init reduce finalize run", " init run reduce run finalize"}) {
      INFO(mpirun.name, steps);
      program_result result = across_hosts(start + steps);
      CHECK(occurrences(result.out, "the job counts 4") == 8);
      CHECK(occurrences(result.out, "MPI counts 4") == 4);
      CHECK(result.status == 0);
    }
    program_result late = across_hosts(start + " init finalize run");
    if (mpirun.name == "mpich")
      CHECK(text(late.err) == holds("as it is after MPI_Finalize"));
    else
      CHECK(occurrences(late.out, "the job counts 4") == 4);
    CHECK(run_script("ACTORS_RANKS=2 " + program + " init run finalize").out ==
          "the job counts 2\nthe job counts 2\n");
  }
}

// The example goes on to kill a process, and mpirun then kills the rest.
TEST_CASE("a service starts across hosts with no settings") {
  std::string example = program_path("../examples/nearest");
  if (has_program(example) && has_program("mpirun.mpich") && has_two_hosts())
    CHECK(text(across_hosts(mpich.command +
                            "env ASAN_OPTIONS=verify_asan_link_order=0 stdbuf -oL " + example)
                   .out) == holds("are the nearest"));
}

TEST_CASE("a PMIx server that sets no variable of its own tells the job's size") {
  if (has_program("mpirun.openmpi") && has_two_hosts())
    CHECK(across_hosts(open_mpi.command + "env -u OMPI_COMM_WORLD_RANK " + with_pmix +
                       "$scenario calls")
              .out == two_and_two);
}

TEST_CASE("srun starts jobs across hosts, and a batch script is no step") {
  if (!has_program("slurmctld") || !has_program("slurmd") || !has_two_hosts())
    return;
  if (geteuid() != 0) {
    skip("Slurm needs root");
    return;
  }
  program_result result =
      across_hosts(with_folder + R"(
    for mpi in pmix pmi2; do
      srun --mpi=$mpi -N 2 --ntasks-per-node 2 )" +
                       with_pmix + R"(SCENARIO_RUNS=2 $scenario calls || echo failed
      srun --mpi=$mpi -N 2 --ntasks-per-node 2 )" +
                       without_process(3) + R"( 2>&1 | grep -o -m 1 'rank 3 did not join'
      rm $folder/done
    done
    srun --mpi=none -N 1 -n 2 $scenario calls | grep members
    srun --mpi=none -N 2 $scenario calls
    sbatch --quiet --wait -n 4 -o $folder/out --wrap "$scenario calls"; grep members $folder/out)",
                   {folder + "with-slurm"});
  std::string each_way = two_and_two + two_and_two + "rank 3 did not join\n";
  INFO(result.err);
  CHECK(result.out == each_way + each_way + "members 0 1\nmembers 0\n");
  CHECK(text(result.err) == holds("srun has neither --mpi=pmix nor --mpi=pmi2"));
}

TEST_CASE("torchrun starts a job on one host with no setting, and on two with a secret") {
  if (!has_program("torchrun") || !has_two_hosts())
    return;
  CHECK(text(across_hosts("torchrun --nproc-per-node 2 --no-python $scenario calls").out) ==
        holds("members 0 1\n"));
  program_result result = across_hosts(R"(
    export ACTORS_SECRET=between-us SCENARIO_RUNS=2
    flags="--nnodes 2 --nproc-per-node 2 --master-addr $ADDRESS_A --no-python"
    $ON_B torchrun --node-rank 1 $flags $scenario calls &
    torchrun --node-rank 0 $flags $scenario calls && wait $!)");
  CHECK(result.out == two_and_two + two_and_two);
  CHECK(result.status == 0);
}

TEST_CASE("the variables of torchrun and a secret make a job across hosts") {
  if (has_two_hosts())
    CHECK(across_hosts(R"(
      export WORLD_SIZE=4 LOCAL_WORLD_SIZE=2 MASTER_ADDR=$ADDRESS_A MASTER_PORT=29500
      export ACTORS_SECRET=between-us
      for rank in 0 1; do RANK=$rank $scenario calls & done
      for rank in 2 3; do RANK=$rank $ON_B $scenario calls & done; wait)")
              .out == two_and_two);
  CHECK(text(run_script("RANK=0 WORLD_SIZE=4 LOCAL_WORLD_SIZE=2 MASTER_ADDR=localhost "
                        "MASTER_PORT=29500 $scenario calls")
                 .err) == holds("torchrun passes on no secret: set ACTORS_SECRET"));
}

TEST_CASE("the launcher that has started a process outranks inherited variables") {
  if (!has_program("mpirun.mpich"))
    return;
  for (std::string inherited :
       {"RANK=0 WORLD_SIZE=1 MASTER_PORT=29500",
        "RANK=0 WORLD_SIZE=1 LOCAL_RANK=0 TORCHELASTIC_RUN_ID=1",
        "OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=1", "$actors run -n 1"})
    CHECK(run_script(inherited + " mpirun.mpich -hosts 127.0.0.1 -n 2 $scenario calls")
              .out.starts_with("members 0 1\n"));
  CHECK(run_script("mpirun.mpich -hosts 127.0.0.1 -n 1 bash -c 'for rank in 0 1; do "
                   "RANK=$rank WORLD_SIZE=2 LOCAL_RANK=$rank $scenario calls & done; wait'")
            .out.starts_with("members 0 1\n"));
}

TEST_CASE("Slurm's steps for a batch script and for a shell are no launcher") {
  for (std::string step : {"-5", "4294967291", "4294967290"})
    CHECK(run_script("SLURM_JOB_ID=5 SLURM_PROCID=0 SLURM_NTASKS=4 SLURM_STEP_ID=" + step +
                     " $scenario calls")
              .out.starts_with("members 0\n"));
}

TEST_CASE("a launcher that cannot be joined is not taken for none") {
  for (std::string variable : {"PMIX_RANK=1", "PMI_ID=1", "PMI_RANK=1", "PALS_RANKID=1"}) {
    program_result result = run_script(variable + " $scenario calls");
    CHECK(result.out == "");
    CHECK(text(result.err) == holds("a launcher has started this process (" + variable + ")"));
  }
  CHECK(run_script("ACTORS_JOIN=0 PMIX_RANK=1 $scenario calls").status == 0);
  CHECK(text(run_script("PMI_RANK=1 PMI_SIZE=2 MPI_LOCALNRANKS=1 PMI_FD=1 $scenario calls").err) ==
        holds("PMI_FD is closed"));
}

TEST_CASE("a wait for processes says which variables make it expect them") {
  for (std::string process : {"0", "1"}) {
    program_result result = run_script("ACTORS_WARN_AFTER=0.05 ACTORS_TIMEOUT=0.5 SLURM_JOB_ID=$$ "
                                       "SLURM_STEP_ID=0 SLURM_NTASKS=2 SLURM_PROCID=" +
                                       process + " $scenario calls");
    CHECK(text(result.err) == holds("2 processes are expected because of SLURM_PROCID=" + process +
                                    " and SLURM_NTASKS=2"));
  }
}

TEST_CASE("a program that a rank starts is a job of its own, and one that a script starts is not") {
  std::string rank = launched + " child '$scenario calls | grep members'";
  CHECK(run_script("$actors run -n 2 " + rank).out == "members 0\nthe child gave 0\n");
  if (has_program("mpirun.mpich"))
    CHECK(run_script("mpirun.mpich -hosts 127.0.0.1 -n 2 " + rank).out ==
          "members 0\nthe child gave 0\n");
  CHECK(run_script("$actors run -n 2 " + launched + " child '$actors run -n 3 $scenario calls'")
            .out.starts_with("members 0 1 2\n"));
  CHECK(run_script("$actors run -n 2 sh -c '$0 calls; :' $scenario")
            .out.starts_with("members 0 1\n"));
}

/// Starts `actors run` with those words as $job, and waits until its ranks are ready.
std::string ready_job(const std::string& flags, const std::string& scene) {
  return "exec 3< <(exec $actors run -n 2 " + flags + " " + launched + " " + scene +
         " 2>&1); job=$!; read -r line <&3; ";
}

TEST_CASE("actors run passes on SIGUSR1 and SIGUSR2, and the job goes on") {
  for (int signal : {SIGUSR1, SIGUSR2}) {
    std::string number = std::to_string(signal);
    program_result result =
        run_script(ready_job("", "signal") + "kill -" + number + " $job; cat <&3; wait $job");
    CHECK(occurrences(result.out, "got " + number + "\n") == 2);
    CHECK(result.status == 0);
  }
}

TEST_CASE("the grace after SIGTERM waits for a long phase, but not beyond its allowance") {
  // The sleep is what outlasts the grace and the second before SIGKILL.
  program_result saved = run_script(ready_job("--grace 1", "phase 600") + R"(
    kill -TERM $job; sed '/long phase/q' <&3; sleep 2.5; kill -USR1 $job; cat <&3; wait $job)");
  CHECK(occurrences(saved.out, "saved\n") == 2);
  CHECK(saved.status == 128 + SIGTERM);

  program_result late =
      run_script(ready_job("--grace 0.1", "phase 0.3") + "kill -TERM $job; cat <&3");
  CHECK(text(late.out) == holds("ending what is left of the job: process 0, 1"));
  for (std::string grace : {"-1", "nan", "soon"})
    CHECK(text(run_script("$actors run -n 1 --grace " + grace + " true").err) == holds("--grace"));
}

TEST_CASE("actors run ends a process that is stopped and lost, even below a script") {
  program_result result =
      run_script("ACTORS_LOST_AFTER=1 $actors run -n 3 sh -c '$0 stop; exit $?' " + launched);
  CHECK(text(result.err) == holds("rank 2 is lost"));
  CHECK(result.status == 1);
  CHECK(text(result.err) == holds("ending what is left of the job: process 2"));
}

TEST_CASE("no file of actors run takes the place of a closed standard one") {
  program_result result = run_script("$actors run -n 1 sh -c 'readlink /proc/$PPID/fd/[012] "
                                     "/proc/$$/fd/[01] | cat >&3' 3>&1 <&- >&- 2>&-");
  CHECK(occurrences(result.out, "/dev/null\n") == 5);
  CHECK(run_script("$actors run -n 3 $scenario calls >&-").status == 0);
}

} // namespace
} // namespace launchers
