#include "host_back_end.hpp"
#include "runs.hpp"

#include "apps/common/held_job.hpp"
#include "apps/common/mutation.hpp"
#include "cli/checkpoint_format.hpp"

#include <csignal>
#include <cstring>
#include <filesystem>

#include <sys/inotify.h>

namespace run_tests {
namespace {

/// Of `sample_job` on `ring_step(3)`, with the first cutoff finished and the second under way.
const std::string sample_checkpoint = ACTORS_TEST_SOURCE_DIR "/tests/samples/checkpoint_v1.pauli";
const words sample_job{"--repeat", "10", "--observable", "Z0", "--cutoffs", "0.1,0.05", "--json"};

words pauli_command() {
  return {support::program_path("actors-pauli")};
}

/// A job of dozens of stages.
struct noisy_ring {
  support::scratch_folder folder;
  std::string circuit = folder.write("ring.qasm", ring_step(5));
  std::string saved = folder.path("run.pauli");
  words job{circuit,
            "--repeat",
            "12",
            "--observable",
            "Z0 + 0.5 X2",
            "--cutoff",
            "1e-4",
            "--ones",
            "1",
            "--noise",
            "amplitude-damping=0.001",
            "--json"};

  /// Saves after each stage, under a name so long that three reports of that fill a `held_job`.
  words saving_often() const {
    return {"--checkpoint", folder.path("." + std::string(1100, '/') + "run.pauli"),
            "--checkpoint-every", "0"};
  }
};

TEST_CASE("SIGTERM saves a run, which goes on with other ranks and on the other device") {
  noisy_ring ring;
  program_result expected = pauli_program(ring.job);
  words saving = ring.job + ring.saving_often();
  words restart{"--restart", ring.saved};
  program_result stopped = run_terminated(pauli_command() + saving + words{"--ranks", "3"});
  CHECK(stopped.status == 128 + SIGTERM);
  CHECK(stopped.out.empty());
  CHECK(has(stopped.err, " of 180 gates ("));
  CHECK(has(stopped.err, "go on with --restart " + ring.saving_often()[1]));
  check_same_results(pauli_program(ring.job + restart + words{"--ranks", "1"}), expected);

  if (fixtures::host_back_end() == nullptr) {
    support::skip("this build has no Thrust");
  } else {
    words on_device{support::program_path("pauli-on-host-back-end"), "--device", "cuda", "--ranks",
                    "2"};
    check_same_results(support::run_program(on_device + ring.job + restart), expected);
    CHECK(run_terminated(on_device + saving + restart).status == 128 + SIGTERM);
  }
  check_same_results(
      pauli_program(ring.job + restart + words{"--checkpoint", ring.saved, "--ranks", "4"}),
      expected);
  program_result finished = pauli_program(ring.job + restart);
  check_same_results(finished, expected);
  CHECK(has(finished.err, "holds the finished job"));
}

TEST_CASE("a restart does a finished run again unless the file has that run's operator") {
  noisy_ring ring;
  std::string first = ring.folder.path("first.txt");
  std::string other = ring.folder.write("other.txt", "Z0");
  REQUIRE(pauli_program(ring.job +
                        words{"--checkpoint", ring.saved, "--save-operator", first, "--ranks", "1"})
              .status == 0);
  std::string evolved = support::read_file(first);
  auto after_restart = [&](const std::string& path) {
    CHECK(pauli_program(ring.job +
                        words{"--restart", ring.saved, "--save-operator", path, "--ranks", "1"})
              .status == 0);
    return support::read_file(path);
  };
  CHECK(after_restart(other) == evolved);
  REQUIRE(pauli_program({ring.circuit, "--observable", "Z1", "--save-operator", first}).status ==
          0);
  CHECK(after_restart(first) == evolved);
  CHECK(after_restart(ring.folder.write("first.txt", evolved + "# kept")).ends_with("# kept"));
}

TEST_CASE("SIGTERM ends a job that is still waiting for its input") {
  noisy_ring ring;
  program_result result = run_signalled(
      pauli_command() + ring.job + words{"--checkpoint", ring.saved}, SIGTERM, ring.circuit, "");
  CHECK(result.status == 128 + SIGTERM);
  CHECK_FALSE(std::filesystem::exists(ring.saved));
}

TEST_CASE("SIGTERM to one process has all of them save the run and end") {
  noisy_ring ring;
  held_job job{3, pauli_command() + ring.job + ring.saving_often()};
  job.await_lines(1);
  job.signal_each_thread(1, SIGTERM);
  program_result stopped = job.finish();
  CHECK(stopped.status == 128 + SIGTERM);
  CHECK(has(stopped.err, "stopped by SIGTERM"));
  check_same_results(pauli_program(ring.job + words{"--restart", ring.saved}),
                     pauli_program(ring.job));
}

TEST_CASE("SIGUSR1 saves a run, which goes on") {
  noisy_ring ring;
  program_result result =
      run_signalled(pauli_command() + ring.job + words{"--checkpoint", ring.saved, "--ranks", "2"},
                    SIGUSR1, ring.circuit, ring_step(5));
  check_same_results(result, pauli_program(ring.job));
  CHECK(has(result.err, " of 180 gates ("));
  CHECK(has(result.err, "saved the finished job"));
}

TEST_CASE("a checkpoint holds the runs that single ranks are working on") {
  noisy_ring files;
  words job{files.folder.write("wide.qasm", widening_step()),
            "--repeat",
            "3",
            "--observable",
            wide_product(),
            "--observable",
            "Z0",
            "--observable",
            "2 " + wide_product(),
            "--json"};
  program_result stopped =
      run_terminated(pauli_command() + job + files.saving_often() + words{"--ranks", "4"});
  CHECK(stopped.status == 128 + SIGTERM);
  CHECK(has(stopped.err, "Z16 after "));
  program_result expected = pauli_program(job);
  for (const char* ranks : {"1", "3"})
    check_same_results(pauli_program(job + words{"--restart", files.saved, "--ranks", ranks}),
                       expected);
}

/// Sees the files of a folder being written and replaced.
class draft_watch {
public:
  explicit draft_watch(const support::scratch_folder& folder)
      : events_{fdopen(inotify_init1(IN_CLOEXEC), "r")} {
    REQUIRE(events_);
    REQUIRE(inotify_add_watch(fileno(events_.get()), folder.path("").c_str(),
                              IN_MOVED_TO | IN_MODIFY) >= 0);
  }

  void await_second_draft() const {
    for (std::uint32_t wanted : {IN_MOVED_TO, IN_MODIFY}) {
      for (std::uint32_t seen = 0; (seen & wanted) == 0;) {
        inotify_event event{};
        REQUIRE(std::fread(&event, sizeof event, 1, events_.get()) == 1);
        std::string name(event.len, '\0');
        REQUIRE(std::fread(name.data(), 1, name.size(), events_.get()) == name.size());
        seen = event.mask;
      }
    }
  }

private:
  app::open_file events_;
};

TEST_CASE("the survivors of a process that is killed as it writes give the same results") {
  for (int victim : {0, 2}) {
    noisy_ring ring;
    draft_watch drafts{ring.folder};
    held_job job{3, pauli_command() + ring.job + ring.saving_often() + words{"--recover"}};
    drafts.await_second_draft();
    job.signal_process(victim, SIGKILL);
    program_result result = job.finish();
    check_same_results(result, pauli_program(ring.job));
    CHECK(number(result, "ranks") == 2);
    CHECK(has(result.err, "recovering on 2 ranks"));
    CHECK(has(result.err, "going on from there"));
    CHECK_FALSE(std::filesystem::exists(ring.saved + ".part"));
  }
}

TEST_CASE("a job of several observables and cutoffs recovers from the loss of rank 0") {
  noisy_ring ring;
  words job{ring.circuit,
            "--repeat",
            "4",
            "--observable",
            "Z0",
            "--observable",
            "X1",
            "--observable",
            "Y2",
            "--cutoffs",
            "0.1,0.05,0.02,0.01,0.005,0.002,0.001,0",
            "--json"};
  held_job running{3, pauli_command() + job + ring.saving_often() + words{"--recover"}};
  running.await_lines(1);
  running.signal_process(0, SIGKILL);
  program_result result = running.finish();
  check_same_results(result, pauli_program(job));
  CHECK(has(result.err, "recovering on 2 ranks"));
}

TEST_CASE("a checkpoint that cannot be written leaves the old one, and the run goes on") {
  noisy_ring ring;
  ring.folder.write("run.pauli", "the old one");
  // The limit would also hold for standard error, if that were not a pipe.
  program_result result = support::run_program(
      words{"/bin/sh", "-c", R"("$@" 2>&1 | cat)", "sh", "prlimit", "--fsize=150"} +
      pauli_command() + ring.job +
      words{"--checkpoint", ring.saved, "--checkpoint-every", "0", "--ranks", "2"});
  CHECK(has(result.out, "going on without a new checkpoint"));
  CHECK(has(result.out, "File too large"));
  CHECK(numbers(result.out, "terms") == numbers(pauli_program(ring.job).out, "terms"));
  CHECK(support::read_file(ring.saved) == "the old one");
  CHECK_FALSE(std::filesystem::exists(ring.saved + ".part"));
}

TEST_CASE("a checkpoint of the first format is still read") {
  support::scratch_folder folder;
  words job = words{folder.write("ring.qasm", ring_step(3))} + sample_job;
  program_result result = pauli_program(job + words{"--restart", sample_checkpoint});
  check_same_results(result, pauli_program(job));
  CHECK(has(result.err, "holds 1 of 2 results, and Z0 at 0.05 after "));
}

TEST_CASE("a checkpoint of another problem is refused with the difference") {
  support::scratch_folder folder;
  std::string circuit = folder.write("ring.qasm", ring_step(3));
  auto refuse = [&](const words& job, std::string_view difference) {
    pauli_program.check_failure(job + words{"--restart", sample_checkpoint}, 1,
                                fmt::format("of another problem: {}", difference));
  };
  words same = words{circuit} + sample_job;
  refuse(words{folder.write("wider.qasm", ring_step(4))} + sample_job,
         "it has 3 qubits, and this job has 4");
  refuse({circuit, "--repeat", "11", "--observable", "Z0"}, "it has 10 steps");
  refuse(same + words{"--ones", "1"}, "its circuit, noise or initial state differs");
  refuse(same + words{"--noise", "depolarizing=0.1"},
         "its circuit, noise or initial state differs");
  refuse(same + words{"--observable", "Z1"}, "it has 1 observable, and this job has 2");
  refuse({circuit, "--repeat", "10", "--observable", "Z1"}, "an observable differs");
  refuse({circuit, "--repeat", "10", "--observable", "Z0"}, "it has 2 cutoffs");
  refuse(same + words{"--max-terms", "9"}, "its cutoff, --max-weight or --max-terms differs");
  pauli_program.check_failure(
      same + words{"--restart", ACTORS_TEST_SOURCE_DIR "/tests/samples/checkpoint_v1.heat"}, 1,
      "it is not a checkpoint of actors-pauli");
}

/// Reads variants of the sample as checkpoints of its problem.
struct sample_reader {
  support::scratch_folder folder;
  std::string sample = support::read_file(sample_checkpoint);
  pauli::checkpoint_header header = header_of(sample);
  /// Where the terms start: after two rows, a whole series and a part of one.
  std::size_t front =
      sizeof header + 2 * sizeof(pauli::checkpoint_row) +
      sizeof(double) * (10 + read(sample).record().runs[1].state.so_far.series.size());

  static pauli::checkpoint_header header_of(const std::string& bytes) {
    pauli::checkpoint_header found;
    REQUIRE(bytes.size() > sizeof found);
    std::memcpy(&found, bytes.data(), sizeof found);
    return found;
  }

  pauli::saved_job read(const std::string& bytes) const {
    std::filesystem::remove(folder.path("run"));
    return {folder.write("run", bytes), header.identity};
  }

  /// Puts the right CRC in the header, as docs/pauli-runs.md describes it.
  std::string sealed(std::string bytes) const {
    constexpr std::size_t crc_offset = 12;
    if (bytes.size() >= front) {
      std::memset(&bytes[crc_offset], 0, 4);
      app::checksum sum;
      sum.add(std::as_bytes(std::span{bytes}.first(front)));
      std::memcpy(&bytes[crc_offset], &sum.crc, 4);
    }
    return bytes;
  }
};

TEST_CASE("a checkpoint with any byte changed, cut off or added is refused by name") {
  sample_reader reader;
  const std::string& sample = reader.sample;
  CHECK(reader.sealed(sample) == sample);
  auto refusal_of = [&](const std::string& bytes) { return refusal([&] { reader.read(bytes); }); };
  for (std::size_t at = 0; at < sample.size(); ++at) {
    std::string changed = sample;
    changed[at] ^= 2;
    if (at < reader.front)
      CHECK(has(refusal_of(changed), "/run: "));
    if (at % 7 == 0)
      CHECK(has(refusal_of(sample.substr(0, at)), "/run: "));
  }
  CHECK(has(refusal_of(sample + '\n'), "goes on after its last term"));
  CHECK(has(refusal_of(std::string{sample}.replace(8, 1, "\2")), "format version 2, but"));

  // The ranks check the terms together.
  words job = words{reader.folder.write("ring.qasm", ring_step(3)), "--ranks", "3"} + sample_job;
  for (std::size_t at : {reader.front, (reader.front + sample.size()) / 2, sample.size() - 1}) {
    std::string changed = sample;
    changed[at] ^= 2;
    pauli_program.check_failure(job + words{"--restart", reader.folder.write("bad", changed)}, 1,
                                "bad: the checkpoint is damaged: its checksum does not match");
  }
}

TEST_CASE("a fuzzed checkpoint is refused, or is sound") {
  sample_reader reader;
  words tokens{std::string(1, '\0'), "\x01", "\x03", "\x7f", "\xff", std::string(8, '\xff')};
  fuzz({reader.sample}, tokens, reader.folder.path("run"), [&](const std::string& bytes) {
    pauli::saved_job saved = reader.read(reader.sealed(bytes));
    REQUIRE(saved.record().runs.size() == 2);
    for (std::size_t run = 0; run < 2; ++run) {
      CHECK(saved.record().runs[run].state.position >= 0);
      CHECK(saved.record().runs[run].state.so_far.series.size() <= 10);
      saved.read_terms(run, 0, 1, [](pauli::packed_terms terms) { CHECK(terms.size() % 3 == 0); });
    }
  });
}

} // namespace
} // namespace run_tests
