#include "contender.hpp"
#include "machine.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <stdexcept>

namespace bench {

namespace {

namespace fs = std::filesystem;

/// One MPI that the benchmark was built with.
struct installation {
  std::string name;
  std::string launcher;
  fs::path worker;
};

/// The build leaves, beside each worker, a file with its MPI's name and launcher.
std::vector<installation> find_installations() {
  std::vector<installation> all;
  std::error_code absent;
  fs::path folder = fs::read_symlink("/proc/self/exe").parent_path() / ACTORS_BENCH_WORKERS;
  for (const fs::path& path : fs::directory_iterator{folder, absent}) {
    installation found{.name = {}, .launcher = {}, .worker = fs::path{path}.replace_extension()};
    std::ifstream file{path};
    if (path.extension() == ".mpi" && std::getline(file, found.name) &&
        std::getline(file, found.launcher))
      all.push_back(std::move(found));
  }
  std::ranges::sort(all, {}, &installation::name);
  return all;
}

/// One way to run an MPI.
struct variant {
  std::string suffix;
  /// Each is NAME=VALUE.
  std::vector<std::string> variables;
};

// Neither way of copying is the faster at all sizes. MPICH has the single copy from version 4.2.
std::vector<variant> variants_of(const installation& mpi, int ranks, placement where) {
  if (where == placement::hosts || ranks > usable_cores())
    return {{}};
  if (mpi.name.starts_with("Open MPI"))
    return {{},
            {" no CMA", {"OMPI_MCA_btl_vader_single_copy_mechanism=none", "OMPI_MCA_smsc=^cma"}}};
  if (strverscmp(mpi.name.c_str(), "MPICH 4.2") < 0)
    return {{}};
  return {{}, {" CMA", {"MPIR_CVAR_CH4_CMA_ENABLE=1"}}};
}

/// The fastest settings: pinned if there are cores enough, and else yielding.
std::vector<std::string> command_for(const installation& mpi, int ranks, placement where,
                                     const std::string& socket) {
  std::vector<std::string> words{mpi.launcher, "-n", std::to_string(ranks)};
  bool has_cores = ranks <= usable_cores();
  if (mpi.name.starts_with("Open MPI")) {
    words.insert(words.end(), {"--allow-run-as-root", "--mca", "pml", "ob1", "--mca", "btl",
                               where == placement::hosts ? "self,tcp" : "self,vader"});
    if (!has_cores)
      words.insert(words.end(), {"--oversubscribe", "--mca", "mpi_yield_when_idle", "1"});
  }
  words.insert(words.end(), {"--bind-to", has_cores ? "core" : "none"});
  if (where == placement::hosts) {
    // The ranks on the second host reach the launcher over the link too.
    words.insert(words.begin(),
                 {"PMIX_MCA_ptl_tcp_if_include=a", "PMIX_MCA_ptl_tcp_remote_connections=1",
                  "PMIX_MCA_ptl_base_if_include=a", "PMIX_MCA_ptl_base_remote_connections=1",
                  "OMPI_MCA_btl_tcp_if_exclude=lo"});
    words.insert(words.end(), {"sh", "-c", on_alternate_hosts("OMPI_COMM_WORLD_RANK"), "sh"});
  }
  words.insert(words.end(), {mpi.worker.string(), socket});
  return words;
}

} // namespace

void start_mpis(int ranks, placement where, const std::string& wanted, contenders& all) {
  auto same_letter = [](unsigned char a, unsigned char b) {
    return std::tolower(a) == std::tolower(b);
  };
  for (const installation& mpi : find_installations()) {
    if (!wanted.empty() && std::ranges::search(mpi.name, wanted, same_letter).empty())
      continue;
    if (where == placement::hosts && !mpi.name.starts_with("Open MPI"))
      continue;
    for (const variant& way : variants_of(mpi, ranks, where)) {
      std::string name = mpi.name + way.suffix;
      auto command = [&](const std::string& socket) {
        std::vector<std::string> words = command_for(mpi, ranks, where, socket);
        words.insert(words.begin(), way.variables.begin(), way.variables.end());
        words.insert(words.begin(), "env");
        return words;
      };
      try {
        all.push_back(start_workers({name, true, command}, ranks));
      } catch (const std::runtime_error& failure) {
        fmt::print(stderr, "actors-bench: leaving out {}: {}\n", name, failure.what());
      }
    }
  }
}

} // namespace bench
