#include "contender.hpp"
#include "machine.hpp"
#include "worker_socket.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <stdexcept>

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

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

/// The fastest settings for one host: pinned if there are cores enough, and else yielding.
std::vector<std::string> command_for(const installation& mpi, int ranks,
                                     const std::string& socket) {
  std::vector<std::string> words{mpi.launcher, "-n", std::to_string(ranks)};
  bool has_cores = ranks <= usable_cores();
  if (mpi.name.starts_with("Open MPI")) {
    words.insert(words.end(),
                 {"--allow-run-as-root", "--mca", "pml", "ob1", "--mca", "btl", "self,vader"});
    if (!has_cores)
      words.insert(words.end(), {"--oversubscribe", "--mca", "mpi_yield_when_idle", "1"});
  }
  words.insert(words.end(),
               {"--bind-to", has_cores ? "core" : "none", mpi.worker.string(), socket});
  return words;
}

/// A running mpirun, which is ended with its owner.
class launch {
public:
  explicit launch(std::vector<std::string> words) {
    std::vector<char*> argv;
    argv.reserve(words.size() + 1);
    for (std::string& word : words)
      argv.push_back(word.data());
    argv.push_back(nullptr);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    int failure = posix_spawn(&process_, argv[0], &actions, nullptr, argv.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (failure != 0)
      throw std::system_error{failure, std::generic_category(), words[0]};
  }

  launch(const launch&) = delete;
  launch& operator=(const launch&) = delete;

  /// The workers end by themselves once their sockets are closed, unless the start went wrong.
  ~launch() {
    if (std::uncaught_exceptions() > 0 && is_running())
      kill(process_, SIGTERM);
    if (process_ != 0)
      waitpid(process_, nullptr, 0);
  }

  bool is_running() {
    if (process_ != 0 && waitpid(process_, nullptr, WNOHANG) != 0)
      process_ = 0;
    return process_ != 0;
  }

private:
  pid_t process_ = 0;
};

/// A listening socket in a folder that only this user can enter.
class meeting_point {
public:
  explicit meeting_point(int ranks)
      : folder_((fs::temp_directory_path() / "actors-bench-XXXXXX").string()) {
    if (mkdtemp(folder_.data()) == nullptr || !socket_.attach(bind, path()) ||
        listen(socket_.descriptor(), ranks) != 0)
      throw std::system_error{errno, std::generic_category(), "cannot listen in " + folder_};
  }

  meeting_point(const meeting_point&) = delete;
  meeting_point& operator=(const meeting_point&) = delete;

  ~meeting_point() {
    std::error_code ignored;
    fs::remove_all(folder_, ignored);
  }

  std::string path() const { return folder_ + "/socket"; }

  worker_socket accept_from(launch& job) const {
    constexpr int tenths_allowed = 1200;
    pollfd waiting{socket_.descriptor(), POLLIN, 0};
    for (int tenth = 0; tenth < tenths_allowed && job.is_running(); ++tenth)
      if (poll(&waiting, 1, 100) > 0)
        return worker_socket{accept4(socket_.descriptor(), nullptr, nullptr, SOCK_CLOEXEC)};
    throw std::runtime_error{"its ranks did not start"};
  }

private:
  std::string folder_;
  worker_socket socket_;
};

class mpi_contender final : public contender {
public:
  mpi_contender(const installation& mpi, int ranks, const meeting_point& point)
      : name_(mpi.name), job_(command_for(mpi, ranks, point.path())) {
    workers_.reserve(ranks);
    for (int rank = 0; rank < ranks; ++rank)
      workers_.push_back(point.accept_from(job_));
  }

  std::string name() const override { return name_; }
  bool is_mpi() const override { return true; }

  sample run(const trial& plan) override {
    bool is_alive = std::ranges::all_of(workers_, [&](const auto& each) { return each.put(plan); });
    sample whole;
    for (const worker_socket& worker : workers_) {
      sample part;
      is_alive = is_alive && worker.get(part);
      whole = slower(whole, part);
    }
    if (!is_alive)
      throw std::runtime_error{"a rank of " + name_ + " has died"};
    return whole;
  }

private:
  std::string name_;
  launch job_;
  std::vector<worker_socket> workers_;
};

} // namespace

void start_mpis(int ranks, const std::string& wanted, contenders& all) {
  auto same_letter = [](unsigned char a, unsigned char b) {
    return std::tolower(a) == std::tolower(b);
  };
  for (const installation& mpi : find_installations()) {
    if (!wanted.empty() && std::ranges::search(mpi.name, wanted, same_letter).empty())
      continue;
    try {
      all.push_back(std::make_unique<mpi_contender>(mpi, ranks, meeting_point{ranks}));
    } catch (const std::runtime_error& failure) {
      fmt::print(stderr, "actors-bench: leaving out {}: {}\n", mpi.name, failure.what());
    }
  }
}

} // namespace bench
