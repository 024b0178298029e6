#include "toys.hpp"

#include "apps/common/checks.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <numeric>

namespace fit_cli {
namespace {

using namespace app_checks;
using doctest::Approx;
using support::program_result;
using support::scratch_folder;

const tested_program run{"actors-fit"};
const words usual{"--column", "M", "--range", "60:120"};
const toys::model z_boson{toys::shape::breit_wigner, {91, 3, 0.6, 0.05}};

program_result fit_json(const words& arguments) {
  return run(usual + arguments + words{"--json"});
}

toys::parameters under(const program_result& result, const char* key) {
  toys::parameters found{};
  for (std::size_t index = 0; index < found.size(); ++index)
    found[index] = number(result, toys::names[index], key);
  return found;
}

/// Checks that the parameters agree within `errors` standard errors.
void check_same_parameters(const program_result& left, const program_result& right, double errors) {
  for (const char* name : toys::names)
    CHECK(std::abs(number(left, name) - number(right, name)) <=
          errors * number(left, name, "uncertainties"));
}

TEST_CASE("the fit finds the true parameters, at the minimum of the likelihood") {
  scratch_folder folder;
  for (toys::model truth : {z_boson,
                            {toys::shape::gaussian, {70, 0.4, 0.05, 0.1}},
                            {toys::shape::gaussian, {115, 4, 0.5, -0.02}},
                            {toys::shape::gaussian, {114, 2, 0.3, 0.5}},
                            {toys::shape::breit_wigner, {62, 2, 0.3, 0}}}) {
    std::vector<double> events = truth.draw(4000, 1);
    program_result result =
        fit_json({folder.write("a.csv", toys::as_csv(events)), "--ranks", "2", "--signal",
                  truth.signal == toys::shape::gaussian ? "gaussian" : "breit-wigner"});
    INFO(result.out);
    toys::model fitted{truth.signal, under(result, "parameters")};
    toys::parameters errors = under(result, "uncertainties");
    double lowest = fitted.nll(events);
    CHECK(number(result, "events") == 4000);
    CHECK(number(result, "nll") == Approx{lowest}.epsilon(1e-9));
    for (std::size_t index = 0; index < errors.size(); ++index) {
      CHECK(std::abs(fitted.values[index] - truth.values[index]) < 4 * errors[index]);
      for (double step : {-0.01, 0.01}) {
        toys::model moved = fitted;
        moved.values[index] += step * errors[index];
        CHECK(moved.nll(events) > lowest);
      }
    }
  }
}

TEST_CASE("a Gaussian without background gives its mean and deviation with the textbook errors") {
  scratch_folder folder;
  std::vector<double> events = toys::model{toys::shape::gaussian, {90, 2, 1, 0}}.draw(2500, 2);
  double mean = std::accumulate(events.begin(), events.end(), 0.0) / 2500;
  double sigma = std::sqrt(
      std::inner_product(events.begin(), events.end(), events.begin(), 0.0) / 2500 - mean * mean);
  program_result result =
      fit_json({folder.write("a.csv", toys::as_csv(events)), "--signal", "gaussian"});
  CHECK(number(result, "mass") == Approx{mean}.epsilon(1e-8));
  CHECK(number(result, "width") == Approx{sigma}.epsilon(1e-6));
  CHECK(number(result, "mass", "uncertainties") * 50 == Approx{sigma}.epsilon(1e-4));
  CHECK(number(result, "width", "uncertainties") * std::sqrt(5000) == Approx{sigma}.epsilon(1e-4));
  CHECK(has(result.out, R"("fraction":null,"slope":null)"));
}

TEST_CASE("ranks, partitions, files and precision do not change the answer") {
  scratch_folder folder;
  std::vector<double> events = z_boson.draw(3001, 3);
  std::string whole = folder.write("all.csv", toys::as_csv(events) + "59.9\n120.1\n");
  words parts{folder.write("a.csv", toys::as_csv({events.begin(), events.begin() + 2})),
              folder.write("none.csv", "M\n"),
              folder.write("b.csv", toys::as_csv({events.begin() + 2, events.end()}))};
  program_result alone = fit_json({whole, "--ranks", "1"});
  CHECK(number(alone, "outside_range") == 2);
  for (const char* partition : {"ranges", "rows", "files"}) {
    program_result shared = fit_json(parts + words{"--ranks", "4", "--partition", partition});
    CHECK(number(shared, "events") == 3001);
    CHECK(number(shared, "share") == 8 * (partition[0] == 'f' ? 2999 : 751));
    check_same_parameters(alone, shared, 1e-6);
  }
  program_result single = fit_json({whole, "--ranks", "1", "--precision", "f32"});
  CHECK(number(single, "share") == 4 * 3001);
  check_same_parameters(alone, single, 1e-3);
}

TEST_CASE("a pipe is read by one rank") {
  scratch_folder folder;
  words piped{"sh",
              "-c",
              R"(cat "$0" | "$@")",
              folder.write("a.csv", toys::as_csv(z_boson.draw(500, 4))),
              support::program_path("actors-fit"),
              "/dev/stdin",
              "--ranks",
              "2",
              "--json"};
  CHECK(number(support::run_program(piped + usual), "events") == 500);
  CHECK(has(support::run_program(piped + usual + words{"--partition", "rows"}).err,
            "a pipe can be read only once"));
}

TEST_CASE("a weight counts as that many events, and the uncertainties ignore its scale") {
  scratch_folder folder;
  std::vector<double> events = z_boson.draw(3000, 5);
  std::vector<double> weights;
  std::vector<double> repeated;
  for (double x : events) {
    weights.push_back(x > 95 ? 2 : 1);
    repeated.insert(repeated.end(), x > 95 ? 2 : 1, x);
  }
  auto weighted = [&](const std::vector<double>& values, const std::vector<double>& each) {
    return fit_json({folder.write("w.csv", toys::as_csv(values, each)), "--weight", "w"});
  };
  program_result result = weighted(events, weights);
  program_result plain = fit_json({folder.write("a.csv", toys::as_csv(repeated))});
  check_same_parameters(plain, result, 1e-6);
  CHECK(number(result, "nll") == Approx{number(plain, "nll")}.epsilon(1e-12));
  CHECK(number(result, "sum_of_weights") == static_cast<double>(repeated.size()));

  weights.assign(repeated.size(), 1e-3);
  toys::parameters errors = under(weighted(repeated, weights), "uncertainties");
  for (std::size_t index = 0; index < errors.size(); ++index)
    CHECK(errors[index] / under(plain, "uncertainties")[index] == Approx{1}.epsilon(0.1));
  CHECK(has(weighted({90, 91}, {1, -2}).err, "the weights in the range add up to -1"));
}

TEST_CASE("a share that is over the budget is streamed, and gives the same bits") {
  scratch_folder folder;
  std::vector<double> events = z_boson.draw(2001, 6);
  std::string path = folder.write("a.csv", toys::as_csv(events, events));
  for (const words& mode : {words{path}, words{path, "--weight", "w", "--precision", "f32"}}) {
    program_result held = fit_json(mode + words{"--ranks", "2", "--host-memory", "16016"});
    program_result streamed = fit_json(mode + words{"--ranks", "2", "--host-memory", "2KiB"});
    CHECK(has(held.out, R"("streamed":false)"));
    CHECK(has(streamed.out, R"("streamed":true,"chunks":8,)"));
    CHECK(number(streamed, "peak") <= 1024);
    CHECK(number(streamed, "nll") == number(held, "nll"));
    check_same_parameters(held, streamed, 0);
  }
  words tight = usual + words{path, "--ranks", "1", "--host-memory", "1KiB"};
  CHECK(
      has(run(tight).out, "streamed in 16 chunks: a rank's share of 15.6 KiB is over its budget"));
  CHECK(has(run(tight, {"TMPDIR=" + folder.path("none")}).err, "cannot create a scratch file in"));
  run.check_failure(usual + words{path, "--ranks", "1", "--host-memory", "4"}, 1, "needs 8 B");
}

TEST_CASE("the fit is drawn over a histogram, in letters and as a picture") {
  scratch_folder folder;
  words arguments = usual + words{folder.write("a.csv", toys::as_csv(z_boson.draw(2000, 7)))};
  program_result result = run(arguments + words{"--plot", folder.path("fit.svg")});
  CHECK(result.err.empty());
  CHECK(has(result.out, "events          2,000 in the range, 0 outside it\n"));
  // The top line of the chart has its first mark in one of the two bins beside 91.
  std::size_t top = result.out.find('|') + 1;
  CHECK(result.out.find_first_of("*#", top) - top - 30 <= 1);
  std::string picture = support::read_file(folder.path("fit.svg"));
  CHECK((picture.starts_with("<svg") && picture.ends_with("</svg>\n") && has(picture, "mass 9")));
  run.check_failure(arguments + words{"--plot", folder.path("no/fit.svg")}, 1, "cannot write it");
}

TEST_CASE("the fit of the CMS events gives SciPy's values") {
  auto path = reference_file("events/Zmumu_Run2011A_masses.csv");
  if (!path)
    return;
  program_result result = fit_json({*path, "--signal", "breit-wigner", "--ranks", "2"});
  CHECK(number(result, "events") == 10'851);
  CHECK(std::abs(number(result, "mass") - 90.77107) < 1e-5);
  CHECK(std::abs(number(result, "width") - 3.83756) < 1e-5);
  CHECK(std::abs(number(result, "fraction") - 0.884053) < 1e-6);
  CHECK(std::abs(number(result, "slope") - 0.065356) < 1e-6);
  CHECK(std::abs(number(result, "nll") - 33971.3107) < 1e-4);
}

TEST_CASE("bad events end the job with status 1, and the ranks that met them are named") {
  scratch_folder folder;
  std::string bad = folder.write("bad.csv", "M\n90\noops\n");
  words two = usual + words{"--ranks", "2"};
  CHECK(run(two + words{bad}).err ==
        "actors-fit: rank 1: " + bad + ":3: 'oops' in the column 'M' is not a finite number\n");
  CHECK(run(two + words{"no.csv"}).err ==
        "actors-fit: no.csv: cannot read it: No such file or directory\n");
  run.check_failure(two + words{folder.write("far.csv", "M\n1\n2\n")}, 1,
                    "no event is in the range 60:120; the input has 2 rows");
  run.check_failure(two + words{folder.write("one.csv", "M\n90\n90\n")}, 1, "found no minimum");
  CHECK(has(run(two + words{bad}, {"ACTORS_PRECISION=f16"}).err, "must be f32 or f64"));
}

TEST_CASE("a bad command line ends with status 2") {
  run.check_failure(usual, 2, "EVENTS is required");
  run.check_failure({"a.csv", "--range", "1:2"}, 2, "--column is required");
  run.check_failure({"a.csv", "--column", "M", "--range", "60-120"}, 2, "is not LOW:HIGH");
  run.check_failure({"a.csv", "--column", "M", "--range", "-1:-2"}, 2, "must be below");
  run.check_failure(usual + words{"a.csv", "--signal", "x"}, 2, "none of breit-wigner, gaussian");
  run.check_failure(usual + words{"a.csv", "--plot", "a.csv"}, 2, "must end in .svg");
}

} // namespace
} // namespace fit_cli
