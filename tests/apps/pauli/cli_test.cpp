#include "fixtures.hpp"

#include "cli/memory_budget.hpp"
#include "cli/progress_bar.hpp"
#include "support/program.hpp"

#include <doctest/doctest.h>

#include <cstdlib>
#include <tuple>

#include <fcntl.h>
#include <unistd.h>

using namespace pauli;
using app_checks::has;
using app_checks::number;
using fixtures::reference_file;
using support::program_result;

namespace {

const app_checks::tested_program run{"actors-pauli"};

void check_published_row(const char* cutoff, double expectation, double terms, double peak_terms) {
  program_result result = run({"--kicked-ising", "20", "--observable", "Z62", "--cutoff", cutoff,
                               "--ranks", "2", "--json"});
  CHECK(number(result, "expectation") == fixtures::near(expectation));
  CHECK(number(result, "terms") == terms);
  CHECK(number(result, "peak_terms") == peak_terms);
  CHECK(number(result, "peak_memory") < 150 * peak_terms + 1e6);
  CHECK(has(result.out, "\"published\":{"));
}

void check_qasmbench(const std::string& name, const char* observable, double expectation) {
  INFO(name, ": ", observable);
  if (auto path = reference_file("qasmbench/" + name + ".qasm"))
    CHECK(number(run({*path, "--observable", observable, "--ranks", "2", "--json"}),
                 "expectation") == fixtures::near(expectation));
}

} // namespace

TEST_CASE("the program reads a circuit and an observable from files and prints only JSON") {
  support::scratch_folder folder;
  std::string circuit = folder.write("a.qasm", "qreg q[2]; ry(pi/3) q[0]; cx q[0], q[1];");
  std::string observable = folder.write("sum.txt", "2 Z1\n- Z0 Z1\n+ 0.25\n");
  program_result result =
      run({circuit, "--observable", "@" + observable, "--ranks", "3", "--json"});
  CHECK(number(result, "expectation") == fixtures::near(0.25));
  CHECK(number(result, "terms") == 4);
  CHECK(number(result, "ranks") == 3);
  CHECK(result.out.starts_with("{"));
  CHECK(result.out.find('\n') == result.out.size() - 1);
  CHECK(result.err.empty());

  CHECK(number(run({circuit, "--observable", "-Z1", "--json"}), "expectation") ==
        fixtures::near(-0.5));
  CHECK(number(run({circuit, "--observable", "Z1", "--max-weight", "1", "--json"}), "terms") == 0);
  CHECK(number(run({circuit, "--observable", "Z1", "--max-terms", "1", "--json"}),
               "dropped_weight") == fixtures::near(0.25));
}

TEST_CASE("a published value is shown beside the result of its own problem, and of no other") {
  std::vector<std::string> arguments{"--kicked-ising", "20",  "--observable", "Z62",
                                     "--cutoff",       "2^-8"};
  CHECK(has(run(arguments).out, "0.520968403928      published 0.520968403928"));
  arguments.insert(arguments.end(), {"--kick-angle", "pi/4"});
  program_result other = run(arguments);
  CHECK(has(other.out, "expectation"));
  CHECK_FALSE(has(other.out, "published"));
}

TEST_CASE("the program reproduces the published 20-step results") {
  check_published_row("2^-8", 0.520968403928, 363, 1838);
  check_published_row("2^-12", 0.246415020524, 138'220, 204'728);
}

TEST_CASE("the program reproduces the large published results" * doctest::skip() *
          doctest::timeout(1800)) {
  check_published_row("2^-14", 0.253480590101, 2'441'936, 3'108'582);
  check_published_row("2^-16", 0.397165406356, 38'791'218, 45'418'769);
}

TEST_CASE("the magnetisation after five steps is the exact one") {
  std::string mean;
  for (int qubit = 0; qubit < 127; ++qubit)
    mean.append("+ 0.007874015748031496 Z").append(std::to_string(qubit));
  program_result result = run({"--kicked-ising", "5", "--kick-angle", "pi/8", "--observable", mean,
                               "--cutoff", "1e-7", "--json"});
  CHECK(number(result, "expectation") == doctest::Approx{0.9048427}.epsilon(5e-5));
  CHECK(has(result.out, "\"published\":{"));
}

TEST_CASE("the QASMBench circuits give the values of Qiskit's state vector") {
  check_qasmbench("adder_n10", "Z1", -1);
  check_qasmbench("adder_n10", "Z5", 1);
  check_qasmbench("adder_n10", "Z9", -1);
  check_qasmbench("qaoa_n6", "Z0 Z1", -0.123140537815);
  check_qasmbench("qaoa_n6", "X2", -0.850226266825);
  check_qasmbench("ising_n10", "Z4", -0.381382526502);
  check_qasmbench("ising_n10", "X0 Y1", 0.227594389903);
  check_qasmbench("wstate_n3", "Z0", 0.333330282167);
  check_qasmbench("wstate_n3", "X1 X2", 0.666665141083);
  check_qasmbench("wstate_n3_transpiled", "Z0", 0.333330238411);
  check_qasmbench("wstate_n3_transpiled", "X1 X2", 0.666665119205);
  check_qasmbench("ghz_n127", "Z0 Z126", 1);
  check_qasmbench("ghz_n127", "Z0", 0);
  if (auto path = reference_file("qasmbench/vqe_uccsd_n4.qasm"))
    run.check_failure({*path, "--observable", "Z0"}, 1,
                      ".qasm:225: the register 'q' is not declared");
}

TEST_CASE("a bad command line ends with status 2, and bad input with status 1") {
  run.check_failure({"--observable", "Z0"}, 2, "give a circuit file, or --kicked-ising");
  run.check_failure({"a.qasm"}, 2, "--observable is required");
  run.check_failure({"a.qasm", "--kicked-ising", "1", "--observable", "Z0"}, 2, "excludes");
  run.check_failure({"a.qasm", "--observable", "Z0", "--cutoff", "-1"}, 2, "cannot be negative");
  run.check_failure({"a.qasm", "--observable", "Z0", "--ranks", "0"}, 2, "--ranks: '0' is not");
  run.check_failure({"a.qasm", "--observable", "Z0", "--host-memory", "4 apples"}, 2,
                    "--host-memory: ");
  run.check_failure({"no-such.qasm", "--observable", "Z0"}, 1, "no-such.qasm: cannot read it");
  run.check_failure({"--kicked-ising", "1", "--observable", "Z127"}, 1,
                    "--observable: Z127 is out of");
  CHECK(has(run({"--help"}).out, "--max-terms"));
}

TEST_CASE("terms that outgrow the memory budget end the job with advice") {
  run.check_failure(
      {"--kicked-ising", "20", "--observable", "Z62", "--host-memory", "4MiB", "--ranks", "2"}, 1,
      "do not fit in the memory budget of 4.0 MiB (2.0 MiB for each of 2 ranks); raise --cutoff");
}

TEST_CASE("a budget counts what is held at once") {
  memory_budget budget{1000, 2};
  void* block = budget.allocate(600);
  CHECK_THROWS_AS(std::ignore = budget.allocate(401), budget_error);
  budget.deallocate(block, 600);
  budget.deallocate(budget.allocate(1000), 1000);
  CHECK(budget.peak() == 1000);
}

TEST_CASE("on a terminal the progress bar is drawn and then erased") {
  int screen = posix_openpt(O_RDWR | O_NOCTTY);
  if (screen < 0 || grantpt(screen) != 0 || unlockpt(screen) != 0) {
    support::skip("there are no pseudo-terminals");
    return;
  }
  int terminal = open(ptsname(screen), O_WRONLY | O_NOCTTY);
  REQUIRE(terminal >= 0);
  progress_bar{terminal, 30}.show(10, 77);
  close(terminal);
  std::string drawn;
  for (char letter = 0; read(screen, &letter, 1) == 1;)
    drawn += letter;
  close(screen);
  CHECK(drawn == "\r\x1b[K[##########....................] gate 10 of 30, 77 terms\r\x1b[K");
}
