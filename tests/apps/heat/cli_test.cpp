#include "apps/heat/runs.hpp"

#include <cmath>
#include <numbers>

namespace heat_tests {
namespace {

TEST_CASE("the field is the same for every number of ranks, transport and halo") {
  for (const char* size : {"37x23", "3x2"}) {
    words problem{"--size", size, "--steps", "30"};
    std::string expected = field_of(problem + words{"--ranks", "1"});
    for (const char* ranks : {"2", "6", "7"})
      for (const char* overlap : {"on", "off"})
        CHECK(field_of(problem + words{"--ranks", ranks, "--overlap", overlap}) == expected);
    for (const char* depth : {"1", "7"})
      CHECK(field_of(problem + words{"--ranks", "6", "--halo", depth, "--overlap", "on"}) ==
            expected);
    CHECK(field_of(problem + words{"--ranks", "4"}, {"ACTORS_TRANSPORT=mailbox"}) == expected);
    CHECK(field_of({"--size", size, "--steps", "31"}).substr(0, 30) != expected.substr(0, 30));
  }
}

TEST_CASE("several steps in one pass give the field of single steps") {
  // Blocks of many windows, of windows side by side, and of 2 x 2 ranks that have corners.
  for (auto [size, ranks] : {std::pair{"610x450", "1"}, {"11000x7", "2"}, {"400x410", "4"}}) {
    words problem{"--size", size, "--steps", "37", "--pattern", "sine", "--ranks", ranks};
    std::string expected = field_of(problem + words{"--halo", "1"});
    CHECK(field_of(problem) == expected);
    CHECK(field_of(problem + words{"--halo", "5", "--overlap", "off"}) == expected);
    CHECK(field_of(problem + words{"--halo", "64", "--overlap", "on"}) == expected);
  }
}

TEST_CASE("a sine mode decays at the analytic rate") {
  program_result result = heat_program({"--pattern", "sine", "--size", "63x31", "--rate", "0.1",
                                        "--steps", "1000", "--ranks", "4", "--json"});
  // The cold edges are 64 and 32 cells apart, and the middle cell starts at 1.
  double rate = 0.1 * std::pow(std::numbers::pi, 2) * (1.0 / (64 * 64) + 1.0 / (32 * 32));
  double peak = number(result, "peak");
  CHECK(-std::log(peak) / 1000 / rate == doctest::Approx(1).epsilon(5e-4));
  CHECK(number(result, "residual") / peak / rate == doctest::Approx(1).epsilon(1e-3));
}

TEST_CASE("a run goes on from its checkpoint on another number of ranks") {
  support::scratch_folder folder;
  std::string saved = folder.path("run.heat");
  folder.write("run.heat.part", "left by a writer that was killed");
  program_result first =
      heat_program({"--size", "19x11", "--rate", "0.1", "--steps", "25", "--ranks", "3",
                    "--checkpoint", saved, "--checkpoint-every", "10", "--json"});
  CHECK(has(first.err, "saved step 20"));
  CHECK_FALSE(std::filesystem::exists(saved + ".part"));
  CHECK(field_of({"--restart", saved, "--steps", "25", "--ranks", "1"}) == field_in(first));
  CHECK(field_of({"--restart", saved, "--steps", "40", "--ranks", "4"}) ==
        field_of({"--size", "19x11", "--rate", "0.1", "--steps", "40"}));

  heat_program.check_failure({"--restart", saved, "--steps", "5"}, 1, "at step 25, past --steps 5");
  heat_program.check_failure({"--restart", saved, "--size", "8"}, 1, "19x11, but --size is 8x8");
  heat_program.check_failure({"--restart", saved, "--rate", "0.2"}, 1, "its rate is 0.1");
  std::filesystem::resize_file(saved, 100);
  heat_program.check_failure({"--restart", saved}, 1, saved + ": the checkpoint is damaged");
}

TEST_CASE("a checkpoint of the first format is still read") {
  CHECK(field_of({"--restart", sample_path, "--steps", "9"}) ==
        field_of({"--size", "5x3", "--steps", "9", "--rate", "0.125"}));
}

TEST_CASE("a picture that was written can start a run") {
  support::scratch_folder folder;
  std::string picture = folder.path("heat.png");
  field_of({"--size", "21x10", "--steps", "3", "--ranks", "4", "--output", picture});
  CHECK(number(heat_program({"--image", picture, "--json"}), "width") == 21);
  CHECK(field_of({"--image", picture, "--ranks", "6"}) ==
        field_of({"--image", picture, "--ranks", "1"}));
}

TEST_CASE("a picture that cannot be written leaves the old one, and a link to it stays a link") {
  support::scratch_folder folder;
  std::string picture = folder.write("heat.png", "the old picture");
  std::string link = folder.path("latest.png");
  std::filesystem::create_symlink("heat.png", link);
  words arguments{"--size", "300", "--steps", "3", "--ranks", "1", "--output", link};
  program_result limited = support::run_program(
      words{"prlimit", "--fsize=500", support::program_path("actors-heat")} + arguments);
  CHECK(limited.status == 1);
  CHECK(has(limited.err, "latest.png: cannot write it: File too large"));
  CHECK(support::read_file(picture) == "the old picture");
  CHECK_FALSE(std::filesystem::exists(picture + ".part"));

  field_of(arguments);
  CHECK(std::filesystem::is_symlink(link));
  CHECK(support::read_file(picture).starts_with("\x89PNG"));
}

TEST_CASE("a rank that is put out of step is named") {
  heat_program.check_failure({"--size", "16", "--ranks", "4", "--out-of-step", "2"}, 1,
                             "rank 2 is out of step");
  heat_program.check_failure({"--ranks", "2", "--out-of-step", "2"}, 1, "needs 3 ranks or more");
}

TEST_CASE("a bad flag or file is refused with the cause") {
  support::scratch_folder folder;
  heat_program.check_failure({"--size", "10x"}, 2, "--size: '10x' is not WIDTHxHEIGHT");
  heat_program.check_failure({"--size", "0x4"}, 2, "a grid cannot be 0x4");
  heat_program.check_failure({"--size", "60000x60000"}, 2, "it has at most 268435456");
  heat_program.check_failure({"--steps", "-1"}, 2, "--steps: '-1' is not a whole number");
  heat_program.check_failure({"--rate", "0.3"}, 2, "at most 0.25");
  heat_program.check_failure({"--rate", "nan"}, 2, "at most 0.25");
  heat_program.check_failure({"--device", "tpu"}, 2, "--device: ");
  heat_program.check_failure({"--host-memory", "1MiB"}, 1, "host_memory");
  heat_program.check_failure({"--size", "1000", "--steps", "1000000000", "--ranks", "1",
                              "--host-memory", "25MB", "--output", folder.path("late.png")},
                             1, "host_memory");
  heat_program.check_failure({"--image", folder.path("none.png")}, 1, "none.png: cannot read it");
  heat_program.check_failure({"--restart", folder.path("")}, 1, "cannot read it: Is a directory");
  heat_program.check_failure({"--image", sample_path}, 1, "cannot read it as a PNG");
  heat_program.check_failure({"--output", folder.path("no/a.png")}, 1, "a.png: cannot write it");
  heat_program.check_failure({"--checkpoint", folder.path("")}, 1, "it is a folder");
}

} // namespace
} // namespace heat_tests
