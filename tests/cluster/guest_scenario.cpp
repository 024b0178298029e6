// A program for the tests of what a process of a job holds, and for scripts/bench-start. Its
// argument names what it does.

#include <actors/actors.hpp>

#include <cstdio>
#include <ctime>
#include <iostream>

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

namespace {

using actors::communicator;

void require(bool is_right, int line = __builtin_LINE()) {
  if (!is_right)
    throw std::logic_error{"a wrong result at line " + std::to_string(line)};
}

void say(const communicator& world, const std::string& line) {
  if (world.rank() == 0)
    std::cout << line << '\n' << std::flush;
}

/// Reduces, and passes a message round the ring of ranks.
void work(const communicator& world) {
  require(world.all_reduce_value(1, actors::sum) == world.size());
  std::vector<int> sent(1000, world.rank());
  std::vector<int> received(sent.size());
  int before = (world.rank() + world.size() - 1) % world.size();
  world.send_recv(sent, (world.rank() + 1) % world.size(), received, before);
  require(received.back() == before);
  world.barrier();
}

/// Says the sum of `start_seconds` and the ids of the processes, and keeps them until standard
/// input ends.
void hold(const communicator& world, double start_seconds) {
  std::string line = std::to_string(world.all_reduce_value(start_seconds, actors::sum)) + " ";
  for (int pid : world.gather_value(getpid(), 0))
    line += std::to_string(pid) + " ";
  say(world, line);
  while (world.rank() == 0 && std::getchar() != EOF) {
  }
  world.barrier();
}

/// Has an inbox look for messages from all.
void poll_inbox(const communicator& world) {
  int total = 0;
  actors::inbox<int> inbox{world, "numbers"};
  inbox.on([&](int number) { total += number; });
  inbox.send((world.rank() + 1) % world.size(), 1);
  inbox.until_quiet();
  require(total == 1);
}

void keep_communicators(const communicator& world) {
  constexpr int count = 2500;
  for (int round = 0; round < 2; ++round) {
    std::vector<communicator> kept;
    for (int index = 0; index < count; ++index)
      kept.emplace_back(world.duplicate()).barrier();
    for (int index = 0; index < count; ++index)
      require(kept[index].all_reduce_value(index, actors::sum) == index * world.size());
  }
  say(world, "kept " + std::to_string(count));
}

void use_closed_streams() {
  for (int number : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    char letter = 0;
    require(write(number, "x", 1) < 0 && errno == EBADF);
    require(read(number, &letter, 1) < 0 && errno == EBADF);
    // A program that it starts finds them closed.
    require(fcntl(number, F_GETFD) != 0);
  }
}

void say_file_limit(const communicator& world) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  say(world, std::to_string(world.all_reduce_value(files.rlim_cur, actors::max)));
}

} // namespace

int main(int argc, char** argv) try {
  std::string scene = argc > 1 ? argv[1] : "";
  actors::run({}, [&](actors::rank_context& self) {
    double start_seconds = static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
    const communicator& world = self.world();
    work(world);
    if (scene == "inbox")
      poll_inbox(world);
    if (scene == "hold" || scene == "inbox")
      hold(world, start_seconds);
    else if (scene == "communicators")
      keep_communicators(world);
    else if (scene == "closed")
      use_closed_streams();
    else if (scene == "limit")
      say_file_limit(world);
    else
      say(world, std::to_string(world.size()) + " ranks");
  });
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
