// What `actors check` says of MPI programs, right and wrong.

#include "check/mpi/mpi_jobs.hpp"

namespace mpi_jobs {
namespace {

const std::string out_of_step = "rank 1 is out of step";

TEST_CASE("a program that does all that MPI allows is not accused") {
  batch jobs;
  for (const std::string& mpi : mpis()) {
    jobs.passes(mpi, "$scenes correct $folder/file");
    jobs.passes(mpi, "--wait $scenes correct $folder/file multiple");
  }
}

TEST_CASE("ranks that can yet go on are not deadlocked") {
  batch jobs;
  for (const std::string& mpi : mpis()) {
    jobs.passes(mpi, "$scenes threads");
    jobs.passes(mpi, "$scenes early-end");
    jobs.passes(mpi, "$scenes slow-root");
  }
}

// The forms share their code, so each collective is tried in one of them, on one MPI.
TEST_CASE("a wrong type or count is caught in each collective") {
  batch jobs;
  std::vector<std::string> all = mpis();
  std::size_t turn = 0;
  for (std::string name : {"Bcast",
                           "Reduce",
                           "Allreduce",
                           "Scan",
                           "Exscan",
                           "Reduce_scatter",
                           "Reduce_scatter_block",
                           "Gather",
                           "Gatherv",
                           "Scatter",
                           "Scatterv",
                           "Allgather",
                           "Allgatherv",
                           "Alltoall",
                           "Alltoallv",
                           "Alltoallw",
                           "Neighbor_allgather",
                           "Neighbor_allgatherv",
                           "Neighbor_alltoall",
                           "Neighbor_alltoallv",
                           "Neighbor_alltoallw"}) {
    bool blocks = turn % 3 != 0;
    bool errs_in_type = turn / 2 % 2 == 0;
    jobs.reports(all[turn++ % all.size()],
                 "$scenes wrong " + name + (blocks ? " blocking" : " non-blocking") +
                     (errs_in_type ? " type" : " count"),
                 {"rank 1", name.substr(1), errs_in_type ? "MPI_FLOAT" : "MPI_INT"});
  }
}

TEST_CASE("a wrong operator is caught on a communicator, however it was made") {
  batch jobs;
  std::vector<std::string> all = mpis();
  std::size_t turn = 0;
  for (std::string way : {"dup", "idup", "split", "split_type", "create", "create_group",
                          "cart_sub", "graph", "dist_graph", "adjacent", "merge"})
    jobs.reports(all[turn++ % all.size()], "$scenes wrong-on " + way,
                 {out_of_step, "op=MPI_MAX", way.substr(1)});
}

TEST_CASE("a report gives the communicator's name, the call and its line, after the output") {
  batch jobs;
  for (const std::string& mpi : mpis())
    jobs.script(mpi, "$mpirun $actors check $scenes root", [](const program_result& result) {
      CHECK(result.status != 0);
      CHECK(text(result.err) == holds(out_of_step + " at call 1 on communicator \"solver\""));
      CHECK(text(result.err) == holds("MPI_Bcast(root=1, type=MPI_INT, count=4)"));
      CHECK(text(result.err) == holds(site("scenes.cpp", "root")));
      CHECK(text(result.out) == holds("before the mistake"));
    });
}

TEST_CASE("MPI's rules for matching hold") {
  batch jobs;
  std::vector<std::string> all = mpis();
  jobs.reports(all.front(), "$scenes twin", {out_of_step, "MPI_Iallreduce", "MPI_Allreduce"});
  jobs.reports(all.back(), "$scenes bytes", {out_of_step, "MPI_BYTE"});
  jobs.reports(all.front(), "$scenes dims", {out_of_step, "dims=[1, 3]"});
  jobs.reports(all.back(), "$scenes own-halves", {"MPI_INT[1]", "MPI_FLOAT[1]"});
  for (const std::string& mpi : all)
    jobs.reports(mpi, "$scenes struct", {out_of_step, "{MPI_INT, MPI_FLOAT}"});
}

TEST_CASE("opposite orders on two communicators are a deadlock") {
  batch jobs;
  for (const std::string& mpi : mpis())
    for (std::string how : {"blocking", "wait", "waitall", "blocking multiple"})
      jobs.reports(mpi, "$scenes orders " + how, {"deadlock", "arrier"});
}

TEST_CASE("a rank that finalizes or exits early is named") {
  batch jobs;
  for (const std::string& mpi : mpis()) {
    jobs.reports(mpi, "$scenes skip", {"rank 1 departed", "MPI_Allreduce"});
    jobs.reports(mpi, "$scenes exit", {"rank 1 failed", "before MPI_Finalize"});
    jobs.reports(mpi, "$scenes exit-after-mismatch", {out_of_step});
  }
}

TEST_CASE("the report comes though MPI notices first") {
  batch jobs;
  for (const std::string& mpi : mpis())
    for (std::string errors : {"fatal", "returned", "fatal multiple"})
      jobs.reports(mpi, "$scenes truncated " + errors, {out_of_step, "count=2"});
}

TEST_CASE("MPI's own errors and aborts end a job as they would") {
  batch jobs;
  for (const std::string& mpi : mpis()) {
    jobs.script(mpi, "$mpirun $actors check $scenes abort", [](const program_result& result) {
      CHECK(result.status == 42);
      CHECK(occurrences(result.err, "actors") == 0);
    });
    // Open MPI's launcher often loses its own message. The status is the error's class.
    for (std::string threads : {"single", "multiple"})
      jobs.script(mpi, "$mpirun $actors check $scenes null-type " + threads,
                  [](const program_result& result) {
                    CHECK(result.status % 128 == 3);
                    CHECK(occurrences(result.err, "actors") == 0);
                  });
  }
}

TEST_CASE("with --wait, a bad call writes nothing") {
  batch jobs;
  for (const std::string& mpi : mpis())
    jobs.script(mpi, "$mpirun $actors check --wait $scenes written",
                [](const program_result& result) {
                  CHECK(text(result.err) == holds(out_of_step));
                  CHECK(result.out.find("got") == std::string::npos);
                });
}

TEST_CASE("a late rank is shown in its call, and may still come") {
  batch jobs;
  for (const std::string& mpi : mpis()) {
    jobs.script(mpi, R"(
        ACTORS_WARN_AFTER=0.3 $mpirun $actors check $scenes late $folder/go 2>$folder/log &
        until grep -qs MPI_Recv $folder/log || ! kill -0 $!; do sleep 0.05; done
        $actors status $!; touch $folder/go; wait $! && cat $folder/log >&2)",
                [where = site("scenes.cpp", "late")](const program_result& result) {
                  CHECK(result.status == 0);
                  for (const std::string& shown : {result.out, result.err}) {
                    CHECK(text(shown) == holds("MPI_Recv"));
                    CHECK(text(shown) == holds(where));
                  }
                  CHECK(text(result.err) == holds("stacks"));
                });
    jobs.script(mpi, "ACTORS_TIMEOUT=2 $mpirun $actors check $scenes late $folder/never",
                [](const program_result& result) {
                  CHECK(result.status != 0);
                  CHECK(text(result.err) == holds("MPI_Recv"));
                });
  }
}

TEST_CASE("all three Fortran bindings are checked, once for each call and with their lines") {
  batch jobs;
  for (const std::string& mpi : mpis())
    for (const char* binding : {"77", "90", "8"}) {
      std::string program = fmt::format("{}fortran-{}-{}", built, binding, mpi);
      if (!std::filesystem::exists(program)) {
        skip("there is no gfortran for " + mpi);
        continue;
      }
      jobs.passes(mpi, program);
      jobs.reports(mpi, program + " wrong",
                   {out_of_step + " at call 4", "MPI_INTEGER", site("scenes.F90", "root")});
    }
}

TEST_CASE("an mpi4py script is checked, with its lines") {
  // Debian's is for Open MPI and its own Python.
  std::string python = "/usr/bin/python3 ";
  if (mpis().front() != "openmpi" ||
      run_with("openmpi", python + "-c 'import mpi4py'").status != 0) {
    skip("there is no python3-mpi4py");
    return;
  }
  batch jobs;
  std::string script = python + sources + "scenes.py ";
  jobs.passes("openmpi", script + "none");
  jobs.reports("openmpi", script + "type", {out_of_step, "MPI_FLOAT", site("scenes.py", "type")});
  jobs.reports("openmpi", script + "order", {"deadlock", "MPI_Barrier"});
}

} // namespace
} // namespace mpi_jobs
