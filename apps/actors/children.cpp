#include "children.hpp"

#include <array>
#include <climits>
#include <filesystem>
#include <fstream>
#include <random>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

namespace command {

namespace {

/// Kills this user's processes that have `job_name` in their environment, until there are none.
void kill_marked(const std::string& job_name) {
  constexpr int most_sweeps = 200;
  bool has_found = true;
  for (int sweep = 0; sweep < most_sweeps && std::exchange(has_found, false); ++sweep) {
    std::error_code ignored;
    for (std::filesystem::directory_iterator each{"/proc", ignored}, end; each != end;
         each.increment(ignored)) {
      std::string pid = each->path().filename();
      if (pid.find_first_not_of("0123456789") != std::string::npos)
        continue;
      std::ifstream variables{each->path() / "environ"};
      for (std::string variable; std::getline(variables, variable, '\0');)
        if (variable == "ACTORS_JOB=" + job_name && kill(std::stoi(pid), SIGKILL) == 0)
          has_found = true;
    }
    if (has_found)
      usleep(5000);
  }
}

void close_all_but_input() {
  std::vector<int> numbers;
  std::error_code ignored;
  for (const auto& each : std::filesystem::directory_iterator{"/proc/self/fd", ignored})
    numbers.push_back(std::stoi(each.path().filename()));
  for (int number : numbers)
    if (number != STDIN_FILENO)
      close(number);
}

} // namespace

void hold_standard_descriptors() {
  for (int number : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    if (fcntl(number, F_GETFD) < 0)
      checked(open("/dev/null", number == STDIN_FILENO ? O_WRONLY : O_RDONLY), "open /dev/null");
}

int checked(int result, const char* doing) {
  if (result < 0)
    throw std::system_error{errno, std::generic_category(), std::string{"cannot "} + doing};
  return result;
}

children::children(int count, const sigset_t& signals)
    : count_(count), signals_(signals), launcher_(getpid()),
      job_name_(std::to_string(launcher_) + "-" + std::to_string(std::random_device{}())) {
  post_guard();
  int file = checked(memfd_create("actors-run", MFD_CLOEXEC), "make shared memory");
  checked(fchmod(file, S_IRUSR | S_IWUSR), "make shared memory");
  checked(ftruncate(file, sizeof(launcher_state)), "make shared memory");
  void* memory = mmap(nullptr, sizeof(launcher_state), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  checked(memory == MAP_FAILED ? -1 : 0, "map shared memory");
  shared_state_ = static_cast<launcher_state*>(memory);
  shared_state_->version = launcher_state::this_version;
  shared_state_path_ = "/proc/" + std::to_string(launcher_) + "/fd/" + std::to_string(file);
}

children::~children() {
  signal_all(SIGKILL);
  for (int pid : pids_)
    if (pid != 0)
      waitpid(pid, nullptr, 0);
  kill_marked(job_name_);
  char all_is_well = 0;
  [[maybe_unused]] ssize_t written = write(guard_, &all_is_well, 1);
}

// The kernel kills a child when its parent dies, but not a grandchild. So a guard, which is
// nobody's child here, waits for the end of a pipe that only this process holds.
void children::post_guard() {
  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC), "make a pipe");
  if (int middle = checked(fork(), "start a process"); middle != 0) {
    close(ends[0]);
    guard_ = ends[1];
    waitpid(middle, nullptr, 0);
    return;
  }
  if (fork() == 0) {
    setsid();
    close(ends[1]);
    dup2(ends[0], STDIN_FILENO);
    close_all_but_input();
    if (char word = 0; read(STDIN_FILENO, &word, 1) != 1)
      kill_marked(job_name_);
  }
  _exit(0);
}

void children::start(const std::vector<std::string>& words, int out, int err) {
  std::array<int, 2> failures{};
  checked(pipe2(failures.data(), O_CLOEXEC), "make a pipe");
  int pid = checked(fork(), "start a process");
  if (pid == 0) {
    dup2(out, STDOUT_FILENO);
    dup2(err, STDERR_FILENO);
    become(words, static_cast<int>(pids_.size()), failures[1]);
  }
  pids_.push_back(pid);
  close(failures[1]);
  int failure = 0;
  bool has_failed = read(failures[0], &failure, sizeof failure) == sizeof failure;
  close(failures[0]);
  if (has_failed)
    throw std::system_error{failure, std::generic_category(), "cannot run " + words.front()};
}

void children::become(const std::vector<std::string>& words, int process, int failures) const {
  if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != launcher_)
    _exit(1);
  if (int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC); nothing >= 0 && process != 0)
    dup2(nothing, STDIN_FILENO);
  sigprocmask(SIG_SETMASK, &signals_, nullptr);
  setenv("ACTORS_PROCESS", std::to_string(process).c_str(), 1);
  setenv("ACTORS_PROCESSES", std::to_string(count_).c_str(), 1);
  setenv("ACTORS_JOB", job_name_.c_str(), 1);
  setenv(launcher_state::variable, shared_state_path_.c_str(), 1);
  unsetenv("ACTORS_ADDRESS");
  std::vector<std::string> copies = words;
  std::vector<char*> argv(copies.size() + 1);
  for (std::size_t at = 0; at < copies.size(); ++at)
    argv[at] = copies[at].data();
  execvp(argv[0], argv.data());
  int failure = errno;
  [[maybe_unused]] ssize_t written = write(failures, &failure, sizeof failure);
  _exit(1);
}

std::optional<int> children::reap() {
  for (int process = 0; process < std::ssize(pids_); ++process) {
    int status = 0;
    if (!is_running(process) || waitpid(pids_[process], &status, WNOHANG) <= 0)
      continue;
    pids_[process] = 0;
    shared_state_->seats.at(process).status = status;
    shared_state_->seats.at(process).has_ended = true;
    return process;
  }
  return std::nullopt;
}

bool children::is_suspended(int process) const {
  siginfo_t stop{};
  waitid(P_PID, static_cast<id_t>(pids_[process]), &stop, WSTOPPED | WNOHANG | WNOWAIT);
  return stop.si_pid != 0;
}

void children::request_flush(int signal) const {
  shared_state_->wants_flush = static_cast<std::uint32_t>(signal);
  wake_all();
}

void children::call_roll() const {
  for (int process = 0; process < count_; ++process)
    shared_state_->seats.at(process).owes_answer = true;
  wake_all();
}

void children::wake_all() const {
  syscall(SYS_futex, &shared_state_->wants_flush, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
}

bool children::is_any_flushing() const {
  for (int process = 0; process < std::ssize(pids_); ++process)
    if (shared_state_->seats.at(process).owes_flush && is_running(process) &&
        !is_suspended(process))
      return true;
  return false;
}

void children::signal_all(int signal) const {
  for (int pid : pids_)
    if (pid != 0)
      kill(pid, signal);
}

} // namespace command
