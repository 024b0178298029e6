#pragma once

#include "support/jobs.hpp"
#include "support/program.hpp"

#include <fmt/format.h>

#include <future>
#include <semaphore>

namespace mpi_jobs {

using namespace support;

inline const std::string sources = ACTORS_TEST_SOURCE_DIR "/tests/check/mpi/";
inline const std::string built = ACTORS_TEST_SCENES "/";

/// Those of "openmpi" and "mpich" that this build has.
inline std::vector<std::string> mpis() {
  std::vector<std::string> found;
  for (std::string name : {"openmpi", "mpich"})
    if (std::filesystem::exists(fmt::format("{}mpirun-{}", built, name)))
      found.push_back(name);
    else
      skip("there is no " + name);
  return found;
}

/// Runs a bash script, in which $mpirun starts 3 ranks and $scenes is the program of scenes.cpp.
inline program_result run_with(const std::string& mpi, const std::string& script) {
  scratch_folder folder;
  std::string mpirun = "timeout --kill-after 5 60 " +
                       read_symlink(std::filesystem::path{built + "mpirun-" + mpi}).string();
  return run_program({"bash", "-c", script},
                     {"mpirun=" + mpirun + " -n 3", "actors=" + program_path("actors"),
                      "scenes=" + built + "scenes-" + mpi, "folder=" + folder.path(""),
                      "TMPDIR=" + folder.path(""), "OMPI_ALLOW_RUN_AS_ROOT=1",
                      "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1", "OMPI_MCA_rmaps_base_oversubscribe=1",
                      "OMPI_MCA_hwloc_base_binding_policy=none", "OMPI_MCA_mpi_yield_when_idle=1",
                      "OMPI_MCA_odls_base_sigkill_timeout=0", "OMPI_MCA_pml=ob1",
                      "OMPI_MCA_btl=self,vader", "OMPI_MCA_io=romio321"});
}

inline int occurrences(const std::string& whole, const std::string& part) {
  int count = 0;
  for (std::size_t at = 0; (at = whole.find(part, at)) != std::string::npos; at += part.size())
    ++count;
  return count;
}

/// The file and line that are marked with `word`.
inline std::string site(const std::string& file, const std::string& word) {
  std::string source = read_file(sources + file);
  std::size_t place = source.find("site: " + word);
  REQUIRE(place != std::string::npos);
  return file + ":" + std::to_string(occurrences(source.substr(0, place), "\n") + 1);
}

/// Jobs mostly wait for their launcher, so a few run at a time. They are judged at the end.
class batch {
public:
  batch() = default;
  batch(const batch&) = delete;
  batch& operator=(const batch&) = delete;

  ~batch() {
    for (job& each : jobs_) {
      program_result result = each.result.get();
      INFO(each.title, "\n", result.err);
      each.judge(result);
    }
  }

  void script(const std::string& mpi, const std::string& script,
              std::function<void(const program_result&)> judge) {
    room_.acquire();
    jobs_.push_back({mpi + ": " + script,
                     std::async(std::launch::async,
                                [=, this] {
                                  program_result result = run_with(mpi, script);
                                  room_.release();
                                  return result;
                                }),
                     std::move(judge)});
  }

  /// `command` follows `actors check`.
  void passes(const std::string& mpi, const std::string& command) {
    script(mpi, "$mpirun $actors check " + command, [](const program_result& result) {
      CHECK(result.status == 0);
      CHECK(result.err == "");
    });
  }

  /// There must be one report, with all of `parts`.
  void reports(const std::string& mpi, const std::string& command,
               const std::vector<std::string>& parts) {
    script(mpi, "$mpirun $actors check " + command, [parts](const program_result& result) {
      CHECK(result.status != 0);
      CHECK(result.status < 124);
      CHECK(occurrences(result.err, "actors: ") == 1);
      for (const std::string& part : parts)
        CHECK(text(result.err) == holds(part));
    });
  }

private:
  struct job {
    std::string title;
    std::future<program_result> result;
    std::function<void(const program_result&)> judge;
  };

  std::counting_semaphore<> room_{3};
  std::vector<job> jobs_;
};

} // namespace mpi_jobs
