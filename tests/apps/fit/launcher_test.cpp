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

/// Calls `test` with the command that starts two processes, for each launcher that is installed.
void each_launcher(const std::function<void(const words&)>& test) {
  for (const words& launcher :
       {words{program_path("actors"), "run"},
        words{"mpirun.openmpi", "--allow-run-as-root", "--oversubscribe"}, words{"mpirun.mpich"}}) {
    INFO(launcher.front());
    if (run_program({"sh", "-c", "command -v \"$0\"", launcher.front()}).status == 0)
      test(launcher + words{"-n", "2"});
    else
      MESSAGE("skipped: there is no ", launcher.front());
  }
}

/// The result without its last key, the time.
std::string answer_of(const program_result& result) {
  REQUIRE(number(result, "ranks") == 2);
  CHECK(std::ranges::count(result.out, '\n') == 1);
  return result.out.substr(0, result.out.find("\"seconds\""));
}

void check_like_threads(const words& command) {
  std::string threads = answer_of(run_program(command + words{"--ranks", "2"}));
  each_launcher(
      [&](const words& launcher) { CHECK(answer_of(run_program(launcher + command)) == threads); });
}

void check_fails_once(const words& command, const std::string& message) {
  each_launcher([&](const words& launcher) {
    program_result result = run_program(launcher + command);
    INFO(result.err);
    CHECK(result.status != 0);
    CHECK(has(result.err, message));
    CHECK(result.err.find(message) == result.err.rfind(message));
  });
}

const words fit_command{program_path("actors-fit"), "--column", "M", "--range", "60:120", "--json"};

TEST_CASE("two processes print, once, the fit that two threads print") {
  support::scratch_folder folder;
  toys::model truth{toys::shape::breit_wigner, {91, 3, 0.6, 0.05}};
  check_like_threads(fit_command + words{folder.write("a.csv", toys::as_csv(truth.draw(2000, 1))),
                                         "--host-memory", "4KiB"});
}

TEST_CASE("two processes print, once, the expectation that two threads print") {
  check_like_threads({program_path("actors-pauli"), "--kicked-ising", "20", "--observable", "Z62",
                      "--cutoff", "2^-9", "--json"});
}

TEST_CASE("bad input fails a job of two processes, and is reported once") {
  support::scratch_folder folder;
  check_fails_once(fit_command + words{folder.write("a.csv", "M\n90\noops\n")}, "a.csv:3: 'oops'");
  check_fails_once({program_path("actors-pauli"), "no.qasm", "--observable", "Z0"},
                   "no.qasm: cannot read it");
}

} // namespace
} // namespace launchers
