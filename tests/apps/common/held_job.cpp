#include "apps/common/held_job.hpp"

#include <doctest/doctest.h>

#include <csignal>
#include <filesystem>
#include <fstream>

#include <fcntl.h>
#include <sys/stat.h>

namespace app_checks {

held_job::held_job(int processes, const words& command) : pipe_{folder_.path("said")} {
  REQUIRE(mkfifo(pipe_.c_str(), 0600) == 0);
  {
    // Either end alone would wait for the other.
    app::open_file both{std::fopen(pipe_.c_str(), "r+e")};
    reader_.reset(std::fopen(pipe_.c_str(), "re"));
    writer_.reset(std::fopen(pipe_.c_str(), "we"));
  }
  REQUIRE(fcntl(fileno(writer_.get()), F_SETPIPE_SZ, 4096) > 0);
  REQUIRE(std::setvbuf(reader_.get(), nullptr, _IONBF, 0) == 0);
  words launch{support::program_path("actors"),
               "run",
               "-n",
               std::to_string(processes),
               "--",
               "/bin/sh",
               "-c",
               R"(echo $$ >"$0$ACTORS_PROCESS"; exec "$@" 2>"$0")",
               pipe_};
  ended_ = std::async(std::launch::async, [this, whole = launch + command] {
    support::program_result result = support::run_program(whole);
    writer_.reset();
    return result;
  });
}

void held_job::await_lines(int count) {
  while (count > 0) {
    int letter = std::fgetc(reader_.get());
    REQUIRE_MESSAGE(letter != EOF, said_);
    said_ += static_cast<char>(letter);
    count -= letter == '\n' ? 1 : 0;
  }
}

int held_job::id_of(int process) const {
  return std::stoi(support::read_file(pipe_ + std::to_string(process)));
}

void held_job::signal_each_thread(int process, int signal) const {
  int id = id_of(process);
  for (const auto& thread :
       std::filesystem::directory_iterator{"/proc/" + std::to_string(id) + "/task"})
    tgkill(id, std::stoi(thread.path().filename()), signal);
}

void held_job::signal_process(int process, int signal) const {
  CHECK(kill(id_of(process), signal) == 0);
}

support::program_result held_job::finish() {
  for (int letter = 0; (letter = std::fgetc(reader_.get())) != EOF;)
    said_ += static_cast<char>(letter);
  support::program_result result = ended_.get();
  result.err += said_;
  return result;
}

support::program_result run_terminated(const words& command) {
  held_job job{1, command};
  job.await_lines(1);
  job.signal_each_thread(0, SIGTERM);
  return job.finish();
}

support::program_result run_signalled(const words& command, int signal, const std::string& path,
                                      const std::string& content) {
  std::filesystem::remove(path);
  REQUIRE(mkfifo(path.c_str(), 0600) == 0);
  held_job job{1, command};
  {
    std::ofstream pipe{path, std::ios::binary};
    job.signal_each_thread(0, signal);
    pipe << content;
  }
  support::program_result result = job.finish();
  std::filesystem::remove(path);
  std::ofstream{path, std::ios::binary} << content;
  return result;
}

} // namespace app_checks
