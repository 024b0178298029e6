// A contender whose ranks are processes of their own.

#include "contender.hpp"
#include "worker_socket.hpp"

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <stdexcept>

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

namespace bench {

namespace {

namespace fs = std::filesystem;

/// A running launcher, which is ended with its owner.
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
    int failure = posix_spawnp(&process_, argv[0], &actions, nullptr, argv.data(), environ);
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

class worker_contender final : public contender {
public:
  worker_contender(const worker_plan& plan, int ranks, const meeting_point& point)
      : name_(plan.name), is_mpi_(plan.is_mpi), job_(plan.command(point.path())) {
    workers_.reserve(ranks);
    for (int rank = 0; rank < ranks; ++rank)
      workers_.push_back(point.accept_from(job_));
  }

  std::string name() const override { return name_; }
  bool is_mpi() const override { return is_mpi_; }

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
  bool is_mpi_;
  launch job_;
  std::vector<worker_socket> workers_;
};

} // namespace

std::unique_ptr<contender> start_workers(const worker_plan& plan, int ranks) {
  return std::make_unique<worker_contender>(plan, ranks, meeting_point{ranks});
}

std::string on_alternate_hosts(const std::string& rank_variable) {
  if (std::getenv("ON_B") == nullptr)
    throw std::invalid_argument{"--placement hosts must run under scripts/two-hosts"};
  return "[ $((" + rank_variable + R"( % 2)) = 0 ] && exec "$@"; exec $ON_B "$@")";
}

} // namespace bench
