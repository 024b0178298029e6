#include "runs.hpp"

#include "cli/operator_file.hpp"
#include "cli/published.hpp"
#include "input/limits.hpp"
#include "input/qasm_reader.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <sstream>

namespace run_tests {
namespace {

std::vector<std::string> sorted_terms(const std::string& path) {
  std::istringstream text{support::read_file(path)};
  std::vector<std::string> lines;
  for (std::string line; std::getline(text, line);)
    if (!line.starts_with('#'))
      lines.push_back(line);
  std::ranges::sort(lines);
  return lines;
}

TEST_CASE("a repeated step gives the value after each, with noise and from any state") {
  support::scratch_folder folder;
  words turn{folder.write("turn.qasm", "qreg q[1]; ry(0.3) q[0];"), "--observable", "Z0", "--json"};
  auto series = [&](const words& flags) {
    return numbers(pauli_program(turn + words{"--repeat", "3"} + flags).out, "series");
  };
  check_near(series({}), {std::cos(0.3), std::cos(0.6), std::cos(0.9)});
  check_near(series({"--state", "+"}), {-std::sin(0.3), -std::sin(0.6), -std::sin(0.9)});
  check_near(series({"--ones", "0", "--noise", "depolarizing=0.5", "--noise", "depolarizing=0.2"}),
             {-0.4 * std::cos(0.3), -0.16 * std::cos(0.6), -0.064 * std::cos(0.9)});

  CHECK(number(pauli_program(turn + words{"--repeat", "3"}), "term_gates") == 6);
  CHECK_FALSE(has(pauli_program(turn).out, "series"));
  program_result none = pauli_program({"--kicked-ising", "0", "--observable", "Z0", "--json"});
  CHECK(number(none, "expectation") == 1);
  CHECK(has(none.out, "\"series\":[]"));
}

TEST_CASE("a bare string is read in the order given, and a reset must not matter") {
  support::scratch_folder folder;
  std::string circuit = folder.write("flip.qasm", "qreg q[2]; reset q[0]; x q[0];");
  words job{circuit, "--observable", "IZ", "--json"};
  CHECK(number(pauli_program(job + words{"--order", "first-is-0"}), "expectation") == 1);
  CHECK(number(pauli_program(job + words{"--order", "last-is-0"}), "expectation") == -1);
  pauli_program.check_failure(job, 1, "--order");
  pauli_program.check_failure({circuit, "--observable", "Z0", "--repeat", "2"}, 1, "reset");
}

TEST_CASE("a series has a column and a line for each observable and cutoff") {
  support::scratch_folder folder;
  words job{folder.write("flip.qasm", "qreg q[2]; x q[0];"),
            "--repeat",
            "2",
            "--observable",
            "Z0",
            "--observable",
            "@" + folder.write("<a,b>", "0.25 Z1"),
            "--cutoffs",
            "0,2^-1"};
  program_result result =
      pauli_program(job + words{"--csv", folder.path("a.csv"), "--plot", folder.path("a.svg")});
  std::string table = fmt::format("step,Z0 at 2^-1,Z0 at 0,\"@{0} at 2^-1\",\"@{0} at 0\"\n"
                                  "1,-1,-1,0,0.25\n2,1,1,0,0.25\n",
                                  folder.path("<a,b>"));
  CHECK(support::read_file(folder.path("a.csv")) == table);
  CHECK(pauli_program(job + words{"--csv", "-"}).out == table);
  CHECK(has(result.out, "\nstep  Z0 at 2^-1  Z0 at 0  @"));
  CHECK(has(result.out, "\n1     -1          -1       0 "));

  std::string picture = support::read_file(folder.path("a.svg"));
  CHECK((picture.starts_with("<svg") && picture.ends_with("</svg>\n")));
  CHECK(has(picture, "&lt;a,b&gt; at 2^-1</text>"));
  // The steps are a quarter of the frame from its sides, and the values span all but a margin.
  CHECK(has(picture, "M255.0 420.9L605.0 39.1"));
}

TEST_CASE("several observables give what each gives alone, in order, and are dealt out") {
  support::scratch_folder folder;
  words job{
      folder.write("ring.qasm", ring_step(5)), "--repeat", "6", "--max-terms", "40", "--json"};
  words all = job;
  program_result expected;
  for (const char* measured : {"Z0", "-X1 X2", "0.1 Y3 + Z4", "2", "Z0"}) {
    all = all + words{"--observable", measured};
    std::string alone = pauli_program(job + words{"--observable", measured, "--ranks", "2"}).out;
    // The first observable is also at the top.
    expected.out += expected.out.empty() ? alone + alone : alone;
  }
  check_same_results(pauli_program(all + words{"--ranks", "1"}), expected);
  program_result dealt = pauli_program(all + words{"--ranks", "3"});
  check_same_results(dealt, expected);
  CHECK(numbers(dealt.out, "ranks") == std::vector<double>{3, 1, 1, 1, 1, 1});
}

TEST_CASE("an observable that grows large is finished by all ranks") {
  support::scratch_folder folder;
  program_result result =
      pauli_program({folder.write("wide.qasm", widening_step()), "--repeat", "2", "--observable",
                     "Z0", "--observable", wide_product(), "--ranks", "3", "--json"});
  CHECK(numbers(result.out, "ranks") == std::vector<double>{3, 1, 3});
  CHECK(numbers(result.out, "terms") == std::vector<double>{2, 2, 65'536});
  check_near(numbers(result.out, "expectation"),
             {std::cos(1.4), std::cos(1.4), std::pow(std::cos(0.2), 16)});
}

TEST_CASE("an observable that outgrows the memory of one rank is finished by all") {
  program_result result =
      pauli_program({"--kicked-ising", "20", "--observable", "Z62", "--observable", "2", "--cutoff",
                     "2^-10", "--ranks", "4", "--host-memory", "3584KiB", "--json"});
  CHECK(number(result, "terms") == 8'046);
  CHECK(numbers(result.out, "ranks") == std::vector<double>{4, 4, 1});
}

TEST_CASE("a ladder shows each cutoff, and warns when most of the weight is dropped") {
  words job{"--kicked-ising", "20", "--observable", "Z62", "--cutoffs", "2^-10, 1,2^-8"};
  program_result result = pauli_program(job + words{"--json"});
  std::string ladder = result.out.substr(result.out.find("\"ladder\""));
  CHECK(number(result, "terms") == 8'046);
  CHECK(numbers(ladder, "cutoff") == std::vector{1.0, 0x1p-8, 0x1p-10});
  // Each is followed by its published value.
  CHECK(numbers(ladder, "terms") == std::vector<double>{0, 363, 363, 8'046, 8'046});
  CHECK(has(ladder, "\"warning\":\"every term was dropped"));
  CHECK(has(result.err, "warning: Z62 at 2^-10: "));
  CHECK(has(pauli_program(job).out, "2^-10   0.395887579771  -0.13   8,046"));
}

TEST_CASE("the warning needs more than half of the weight, not counting the identity") {
  support::scratch_folder folder;
  std::string circuit = folder.write("idle.qasm", "qreg q[3]; id q[0];");
  auto said = [&](const char* measured) {
    return pauli_program({circuit, "--observable", measured, "--cutoff", "1"}).err;
  };
  CHECK(said("2 Z0 + Z1 + Z2").empty());
  CHECK(said("0").empty());
  CHECK(has(said("9 + 1.25 Z0 + Z1 + Z2"), "warning: 56.1% of the observable's weight"));
  CHECK(has(said("Z0"), "warning: every term was dropped"));
}

TEST_CASE("a published value needs the same gates, no noise and the plain start") {
  support::scratch_folder folder;
  words flags{"--observable", "Z62", "--cutoff", "2^-8", "--json"};
  auto is_published = [&](const words& problem) {
    program_result result = pauli_program(problem + flags);
    CHECK(result.status == 0);
    return has(result.out, "published");
  };
  CHECK_FALSE(is_published({"--kicked-ising", "20", "--noise", "depolarizing=0.01"}));
  CHECK_FALSE(is_published({"--kicked-ising", "20", "--ones", "3"}));
  CHECK_FALSE(is_published({"--kicked-ising", "19"}));
  if (auto path = reference_file("circuits/kicked_ising_20_steps.qasm"))
    CHECK(is_published({*path}));
}

TEST_CASE("the tilted Ising problem is recognised") {
  if (auto path = reference_file("circuits/tilted_ising_12x12_step.qasm")) {
    pauli::experiment setup{pauli::read_qasm(support::read_file(*path), *path), 21};
    auto found = pauli::find_published(setup, fixtures::sum("Z77 Z78"), {1e-6, {}, {}});
    CHECK(found.value_or(pauli::published_result{}).terms == 5'519'036);
    CHECK_FALSE(pauli::find_published(setup, fixtures::sum("Z77 Z78"), {1e-5, {}, {}}));
  }
}

TEST_CASE("the program reproduces the tilted Ising result" * doctest::skip() *
          doctest::timeout(1800)) {
  if (auto path = reference_file("circuits/tilted_ising_12x12_step.qasm")) {
    program_result result = pauli_program(
        {*path, "--repeat", "21", "--observable", "Z77 Z78", "--cutoff", "1e-6", "--json"});
    CHECK(number(result, "expectation") == fixtures::near(0.982679635107));
    CHECK(number(result, "terms") == 5'519'036);
  }
}

TEST_CASE("standard input reaches the ranks of all processes") {
  support::scratch_folder folder;
  std::string circuit = folder.write("a.qasm", "qreg q[2]; ry(pi/3) q[0];");
  auto piped = [&](const std::string& input, const words& arguments) {
    return support::run_program(
        words{"/bin/sh", "-c", R"(cat "$0" | "$@")", input, support::program_path("actors"), "run",
              "-n", "2", "--", support::program_path("actors-pauli"), "--ranks", "2", "--json"} +
        arguments);
  };
  CHECK(number(piped(circuit, {"-", "--observable", "Z0"}), "expectation") == fixtures::near(0.5));
  CHECK(
      number(piped(folder.write("sum", "Z0 + 2 Z1 + 4 Z0 Z1 + 8"), {circuit, "--observable", "-"}),
             "expectation") == fixtures::near(12.5));
  CHECK(number(piped(folder.write("ones", "1"), {circuit, "--observable", "Z1", "--ones", "@-"}),
               "expectation") == -1);
  CHECK(has(piped(folder.write("bad", "qreg q[1];\nfoo q;"), {"-", "--observable", "Z0"}).err,
            "standard input:2: "));
}

TEST_CASE("a saved operator is read back exactly, and goes on as if it had not stopped") {
  support::scratch_folder folder;
  words ring{folder.write("ring.qasm", ring_step(5) + "h q[1]; s q[2];"),
             "--cutoff",
             "1e-3",
             "--noise",
             "amplitude-damping=0.02",
             "--json"};
  std::string saved = folder.path("saved.txt");
  std::string again = folder.path("again.txt");
  program_result first = pauli_program(ring + words{"--repeat", "3", "--observable", "Y0",
                                                    "--save-operator", saved, "--ranks", "3"});
  CHECK(std::ssize(sorted_terms(saved)) == number(first, "terms"));

  program_result dealt = pauli_program(
      ring + words{"--repeat", "0", "--observable", "0", "--observable", "@" + saved, "--ranks",
                   "2", "--save-operator", folder.path("zero.txt"), "--save-operator", again});
  CHECK(dealt.status == 0);
  CHECK(sorted_terms(again) == sorted_terms(saved));
  CHECK(number(pauli_program(ring + words{"--observable", "@" + folder.path("zero.txt")}),
               "terms") == 0);

  program_result second = pauli_program(ring + words{"--repeat", "2", "--observable", "@" + saved});
  program_result whole = pauli_program(ring + words{"--repeat", "5", "--observable", "Y0"});
  CHECK(number(second, "terms") == number(whole, "terms"));
  CHECK(number(second, "expectation") == fixtures::near(number(whole, "expectation")));
}

TEST_CASE("an operator of the first format is still read, and one of another is refused") {
  support::scratch_folder folder;
  std::string circuit = folder.write("flip.qasm", "qreg q[2]; x q[1];");
  CHECK(number(pauli_program({circuit, "--json", "--observable",
                              "@" ACTORS_TEST_SOURCE_DIR "/tests/samples/operator_v1.txt"}),
               "expectation") == fixtures::near(2 - std::cos(0.3)));
  pauli_program.check_failure(
      {circuit, "--observable", "@" + folder.write("new", "# actors-pauli operator, format 2\nZ0")},
      1, "the operator has format '2', but this program reads format 1");
  CHECK(pauli::operator_size{pauli::limits::observable_terms, 100}.is_readable());
  CHECK_FALSE(pauli::operator_size{pauli::limits::observable_terms + 1, 100}.is_readable());
}

TEST_CASE("running out of memory says how far the run got, and keeps the finished results") {
  support::scratch_folder folder;
  program_result result =
      pauli_program({"--kicked-ising", "20", "--observable", "Z62", "--cutoffs", "2^-8,0", "--json",
                     "--host-memory", "4MiB", "--ranks", "2", "--csv", folder.path("a.csv")});
  CHECK(result.status == 1);
  CHECK(result.out.starts_with("{\"unfinished\":true"));
  CHECK(numbers(result.out, "terms") == std::vector<double>{363, 363});
  CHECK(support::read_file(folder.path("a.csv")).starts_with("step,Z62 at 2^-8\n1,"));
  for (const char* part : {"Z62 at 0 got through ", " of 5,420 gates (", " of 20 steps), with ",
                           "there is no checkpoint"})
    CHECK_MESSAGE(has(result.err, part), result.err);
}

TEST_CASE("a result is printed even if its series cannot be written") {
  program_result result =
      pauli_program({"--kicked-ising", "1", "--observable", "Z0", "--csv", "/dev/full", "--json"});
  CHECK(result.status == 1);
  CHECK(has(result.out, "\"series\":[0.77"));
  CHECK(has(result.err, "/dev/full: cannot write it: No space left"));
}

TEST_CASE("options that do not go together, and files that cannot be written, are refused first") {
  support::scratch_folder folder;
  words job{"--kicked-ising", "1", "--observable", "Z0"};
  auto refuse = [&](const words& flags, int status, std::string_view cause) {
    pauli_program.check_failure(job + flags, status, cause);
  };
  refuse({"--repeat", "2"}, 2, "excludes");
  refuse({"--observable", "-", "--ones", "@-"}, 2, "only one input can be standard input");
  refuse({"--order", "big"}, 2, "none of first-is-0, last-is-0");
  refuse({"--cutoffs", "1e-3,"}, 2, "--cutoffs: ");
  refuse({"--cutoffs", "0.5,2^-1"}, 2, "'2^-1' is there twice");
  refuse({"--csv", "-", "--json"}, 2, "cannot both");
  refuse({"--observable", "Z1", "--save-operator", folder.path("a")}, 2, "once for each");
  refuse({"--csv", folder.path("a"), "--checkpoint", folder.path("./a")}, 2, "two purposes");
  std::string input = folder.write("input", "Z0");
  std::filesystem::create_symlink(input, folder.path("link"));
  for (const char* option : {"--observable", "--noise", "--state", "--ones"})
    refuse({option, "@" + input, "--csv", folder.path("link")}, 2, "two purposes");
  refuse({"--restart", input, "--checkpoint", folder.path("b"), "--csv", input}, 2, "two purposes");
  refuse({"--save-operator", input + ".part", "--checkpoint", input}, 2, "input.part would serve");
  for (const char* option : {"--csv", "--plot", "--save-operator", "--checkpoint"})
    refuse({option, folder.path("no/a.svg")}, 1, "a.svg: cannot write it");
  pauli_program.check_failure({"a.qasm", "--observable", "Z0", "--plot", "a.svg"}, 2, "--repeat");
}

} // namespace
} // namespace run_tests
