// actors-fit and actors-pauli as jobs of two processes.

#include "toys.hpp"

#include "apps/common/checks.hpp"

#include <doctest/doctest.h>

#include <algorithm>

namespace launchers {
namespace {

using namespace app_checks;
using support::program_path;
using support::program_result;
using support::run_program;

/// The result without its last key, the time.
std::string answer_of(const program_result& result) {
  REQUIRE(number(result, "ranks") == 2);
  CHECK(std::ranges::count(result.out, '\n') == 1);
  return result.out.substr(0, result.out.find("\"seconds\""));
}

void check_like_threads(const words& launcher, const words& command) {
  CHECK(answer_of(run_program(launcher + command)) ==
        answer_of(run_program(command + words{"--ranks", "2"})));
}

void check_fails_once(const words& command, const std::string& message) {
  program_result result = run_program(command);
  INFO(result.err);
  CHECK(result.status != 0);
  CHECK(has(result.err, message));
  CHECK(result.err.find(message) == result.err.rfind(message));
}

void check_jobs_under(words launcher) {
  if (launcher.front().starts_with("mpirun") &&
      run_program({"sh", "-c", "command -v \"$0\"", launcher.front()}).status != 0) {
    support::skip("there is no " + launcher.front());
    return;
  }
  launcher = launcher + words{"-n", "2"};
  support::scratch_folder folder;
  words fit{program_path("actors-fit"), "--column", "M", "--range", "60:120", "--json"};

  SUBCASE("they print the fit that two threads print") {
    toys::model truth{toys::shape::breit_wigner, {91, 3, 0.6, 0.05}};
    std::string events = folder.write("a.csv", toys::as_csv(truth.draw(2000, 1)));
    check_like_threads(launcher, fit + words{events, "--host-memory", "4KiB"});
  }
  SUBCASE("they print the expectation that two threads print") {
    check_like_threads(launcher, {program_path("actors-pauli"), "--kicked-ising", "20",
                                  "--observable", "Z62", "--cutoff", "2^-9", "--json"});
  }
  SUBCASE("bad input fails the job") {
    check_fails_once(launcher + fit + words{folder.write("a.csv", "M\n90\noops\n")},
                     "a.csv:3: 'oops'");
    check_fails_once(launcher +
                         words{program_path("actors-pauli"), "no.qasm", "--observable", "Z0"},
                     "no.qasm: cannot read it");
  }
}

TEST_CASE("two processes under actors run report once") {
  check_jobs_under({program_path("actors"), "run"});
}

TEST_CASE("two processes under Open MPI report once") {
  check_jobs_under({"mpirun.openmpi", "--allow-run-as-root", "--oversubscribe"});
}

TEST_CASE("two processes under MPICH report once") {
  check_jobs_under({"mpirun.mpich"});
}

} // namespace
} // namespace launchers
