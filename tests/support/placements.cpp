#include "support/placements.hpp"

#include "support/program.hpp"

#include <doctest/doctest.h>

#include <csignal>
#include <future>
#include <iostream>
#include <thread>

#include <sys/prctl.h>
#include <sys/wait.h>

namespace support {

namespace {

std::string chosen_placement() {
  const char* name = std::getenv("ACTORS_TEST_PLACEMENT");
  return name != nullptr ? name : "";
}

std::vector<int> ranks_by_process(int size) {
  std::string name = chosen_placement();
  std::vector<int> sizes;
  for (int left = size; left > 0; left -= sizes.back())
    sizes.push_back(
        std::min(left, name == "mixed" || (name == "hosts" && sizes.size() % 2 == 1) ? 2 : 1));
  return sizes;
}

std::string ending_of(const std::exception_ptr& thrown, std::exception_ptr& fullest) {
  try {
    if (thrown)
      std::rethrow_exception(thrown);
  } catch (const actors::group_error& error) {
    fullest = error.cause() ? thrown : fullest;
    return std::string{to_string(error.kind())} + ": " + error.what();
  }
  return "no verdict";
}

[[noreturn]] void be_process(actors::options options, const std::vector<int>& sizes, int process,
                             const std::string& job, const rank_body& body) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  setenv("ACTORS_PROCESS", std::to_string(process).c_str(), 1);
  setenv("ACTORS_PROCESSES", std::to_string(sizes.size()).c_str(), 1);
  setenv("ACTORS_JOB", job.c_str(), 1);
  options.ranks = sizes[process];
  int failed_before = failed_checks();
  CHECK_NOTHROW(actors::run(options, body));
  std::cout.flush();
  _exit(failed_checks() == failed_before ? 0 : 1);
}

} // namespace

bool is_one_process() {
  return chosen_placement().empty();
}

bool is_one_host() {
  return chosen_placement() != "hosts";
}

std::vector<actors::options> tickets_for(const actors::options& common,
                                         const std::vector<int>& sizes) {
  auto posted = std::make_shared<std::promise<std::string>>();
  std::shared_future<std::string> text_of_first = posted->get_future();
  std::vector<actors::options> processes(sizes.size(), common);
  for (int process = 0; process < std::ssize(sizes); ++process) {
    processes[process].ranks = sizes[process];
    processes[process].ticket = {.process = process,
                                 .processes = static_cast<int>(sizes.size()),
                                 .broadcast = [=](std::string& text) {
                                   if (process == 0)
                                     posted->set_value(text);
                                   text = text_of_first.get();
                                 }};
  }
  return processes;
}

std::vector<std::exception_ptr>
in_each_process(const std::vector<actors::options>& processes,
                const std::function<void(const actors::options&)>& work) {
  std::vector<std::exception_ptr> thrown(processes.size());
  std::vector<std::jthread> threads;
  threads.reserve(processes.size());
  for (std::size_t process = 0; process < processes.size(); ++process)
    threads.emplace_back([&, process] {
      try {
        work(processes[process]);
      } catch (...) {
        thrown[process] = std::current_exception();
      }
    });
  threads.clear();
  return thrown;
}

void run_placed(const actors::options& options, const rank_body& body) {
  if (is_one_process()) {
    actors::run(options, body);
    return;
  }
  std::vector<actors::options> processes = tickets_for(options, ranks_by_process(*options.ranks));
  for (actors::options& each : processes) {
    each.ticket->host = is_one_host() ? "" : "host " + std::to_string(each.ticket->process % 3);
  }
  std::vector<std::exception_ptr> thrown =
      in_each_process(processes, [&](const actors::options& own) { actors::run(own, body); });
  std::exception_ptr fullest = thrown.front();
  for (const std::exception_ptr& each : thrown)
    CHECK(ending_of(each, fullest) == ending_of(thrown.front(), fullest));
  if (fullest)
    std::rethrow_exception(fullest);
}

void run_apart(const actors::options& options, const rank_body& body) {
  if (is_one_process() || !is_one_host()) {
    run_placed(options, body);
    return;
  }
  static int jobs = 0;
  std::string job = std::to_string(getpid()) + "-" + std::to_string(++jobs);
  std::vector<int> sizes = ranks_by_process(*options.ranks);
  std::vector<pid_t> children;
  std::cout.flush();
  for (int process = 0; process < std::ssize(sizes); ++process)
    if (children.emplace_back(fork()) == 0)
      be_process(options, sizes, process, job, body);
  for (pid_t child : children) {
    int status = -1;
    waitpid(child, &status, 0);
    CHECK(status == 0);
  }
}

} // namespace support
