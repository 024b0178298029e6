// The program that the tests start as real processes. Its first argument names what it does.

#include <actors/actors.hpp>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <ctime>
#include <map>
#include <numeric>
#include <random>

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace {

using actors::communicator;
using words = std::vector<std::string>;
using clock = std::chrono::steady_clock;

void say(const std::string& line) {
  std::puts(line.c_str());
  std::fflush(stdout);
}

std::string text_of(const std::vector<int>& numbers) {
  std::string text;
  for (int each : numbers)
    text += " " + std::to_string(each);
  return text;
}

void require(bool is_right, int line = __builtin_LINE()) {
  if (!is_right)
    throw std::logic_error{"a wrong result at line " + std::to_string(line)};
}

std::string text_of(const actors::group_error& error) {
  return std::string{to_string(error.kind())} + text_of(error.suspects());
}

/// One call of each kind in turn, small and large, with its result checked.
void take_step(const communicator& group, int step) {
  int size = group.size();
  int next = (group.rank() + 1) % size;
  int before = (group.rank() + size - 1) % size;
  std::vector<int> data(step % 2 == 0 ? 3 : 50'000, group.rank());
  std::vector<int> out(data.size());
  if (step % 7 < 3) {
    group.all_reduce(data, actors::sum);
    require(data.back() == size * (size - 1) / 2);
  } else if (step % 7 == 3) {
    group.async().broadcast(data, step % size).wait();
    require(data.back() == step % size);
  } else if (step % 7 == 4) {
    group.send_recv(data, next, out, before);
    require(out.back() == before);
  } else if (step % 7 == 5) {
    require(group.exchange(std::vector(size, data))[next].back() == next);
  } else {
    require(group.duplicate().all_reduce_value(1, actors::sum) == size);
  }
}

/// Calls that read the others' buffers in place, if the job shares them. Every step has values of
/// its own, so what is read from a rank that has died or left in between would show.
void take_lending_step(actors::device_context& device, const communicator& group, int step) {
  int size = group.size();
  actors::buffer in =
      device.allocate<int>({std::size_t{100'000} * size}, actors::memory_kind::host);
  actors::buffer out = device.clone(in, actors::memory_kind::host);
  std::ranges::fill(in.host<int>(), step + group.rank());
  int expected = 0;
  if (step % 3 == 0) {
    group.all_reduce(in.host<int>(), out.host<int>(), actors::max);
    expected = step + size - 1;
  } else if (step % 3 == 1) {
    group.broadcast(in.host<int>(), out.host<int>(), step % size);
    expected = step + step % size;
  } else {
    int before = (group.rank() + size - 1) % size;
    group.send_recv(in.host<int>(), (group.rank() + 1) % size, out.host<int>(), before);
    expected = step + before;
  }
  require(std::ranges::count(out.host<int>(), expected) == std::ssize(out.host<int>()));
}

void say_members(const communicator& group) {
  std::vector<int> members = group.all_gather_value(group.world_rank(group.rank()));
  if (group.rank() == 0)
    say("members" + text_of(members));
}

void die_at(clock::time_point when) {
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGKILL;
  timer_t timer{};
  std::int64_t nanoseconds = when.time_since_epoch().count();
  itimerspec due{{}, {nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000}};
  require(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0 &&
          timer_settime(timer, TIMER_ABSTIME, &due, nullptr) == 0);
}

// Two processes are killed at seeded times. The second time is spread over the verdict on the
// first, the shrink, and the calls after it.
void survive_kills(const communicator& world, unsigned seed, int ranks_each,
                   const std::function<void(const communicator&, int)>& take) {
  std::mt19937 random{seed};
  std::vector<int> victims(world.size() / ranks_each);
  std::iota(victims.begin(), victims.end(), 0);
  std::ranges::shuffle(victims, random);
  victims.resize(2);
  std::chrono::microseconds first_delay{random() % 20'000};
  std::array delays{first_delay, first_delay + std::chrono::microseconds{random() % 80'000}};
  // Once the barrier is over for one rank, all processes have started. If it throws, so will the
  // next call.
  try {
    world.barrier();
  } catch (const actors::group_error& error) {
    require(error.kind() == actors::fault::lost);
  }
  clock::time_point first = clock::now() + first_delay;
  for (std::size_t turn = 0; turn < 2; ++turn)
    if (world.rank() == victims[turn] * ranks_each)
      die_at(clock::now() + delays.at(turn));

  communicator group = world;
  std::optional<clock::duration> noticed_after;
  for (;; group = group.shrink()) {
    try {
      for (int step = 0; step < 14 || group.size() > world.size() - 2 * ranks_each; ++step)
        take(group, step);
      break;
    } catch (const actors::group_error& error) {
      require(error.kind() == actors::fault::lost);
      for (int rank : error.suspects())
        require(std::ranges::count(victims, rank / ranks_each) == 1);
      noticed_after = noticed_after.value_or(clock::now() - first);
    }
  }
  say_members(group);
  std::ranges::sort(victims);
  double slowest = group.all_reduce_value(
      std::chrono::duration<double>{noticed_after.value()}.count(), actors::max);
  if (group.rank() == 0)
    say("killed" + text_of(victims) + "\nnoticed " + std::to_string(slowest));
}

/// Steps until a verdict, says it, and tries to recover.
communicator await_verdict(const communicator& world, const std::function<void()>& mischief) {
  std::string who = "rank " + std::to_string(world.rank());
  try {
    // Past this, no rank is in a call that is outside the try.
    world.barrier();
    mischief();
    for (int step = 0;; ++step)
      take_step(world, step);
  } catch (const actors::group_error& error) {
    say(who + " got " + text_of(error));
  }
  try {
    return world.shrink();
  } catch (const actors::group_error& error) {
    say(who + " may not shrink");
    throw;
  }
}

std::vector<int> pids;

void await_end_of(int pid) {
  pollfd process{static_cast<int>(syscall(SYS_pidfd_open, pid, 0)), POLLIN, 0};
  if (process.fd >= 0)
    poll(&process, 1, -1);
}

/// Ends this process's TCP connections, as a firewall might.
void break_connections() {
  for (int descriptor = 3; descriptor < 256; ++descriptor) {
    sockaddr_storage peer{};
    socklen_t length = sizeof peer;
    if (getpeername(descriptor, reinterpret_cast<sockaddr*>(&peer), &length) == 0 &&
        peer.ss_family == AF_INET)
      shutdown(descriptor, SHUT_RDWR);
  }
}

void discard(const communicator& world, bool is_chosen, int chosen) {
  if (is_chosen)
    throw std::runtime_error{"out of memory"};
  communicator survivors = world.shrink();
  if (world.rank() == 0) {
    kill(pids.at(chosen), SIGKILL);
    await_end_of(pids.at(chosen));
    while (actors::job_status(getpid()).find("lost: ") == std::string::npos) {
    }
  }
  say_members(survivors);
}

/// One rank dies in a handler, while the others wait for a reply, for room, or for quiet.
void lose_messages(const communicator& world, int chosen) {
  communicator survivors = await_verdict(world, [&] {
    actors::inbox<int, char> inbox{world, {.window = 1000}, "doomed"};
    int senders = 0;
    inbox.on([&](char /*letter*/) {
      if (++senders == world.size() - 1)
        raise(SIGKILL);
    });
    inbox.on([&](int /*number*/) {});
    int place = (world.rank() - chosen + world.size()) % world.size();
    try {
      if (place != 0)
        inbox.send(chosen, 'a');
      for (;;) {
        if (place == 1)
          inbox.ask<void>(chosen, 1).get();
        else if (place == 2)
          inbox.send(chosen, 2);
        else
          inbox.until_quiet();
      }
    } catch (const actors::group_error& error) {
      say(error.what());
      throw;
    }
  });
  actors::inbox<int> inbox{survivors};
  inbox.on([](int number) { return number + 1; });
  require(inbox.ask<int>((survivors.rank() + 1) % survivors.size(), 4).get() == 5);
  inbox.until_quiet();
  say_members(survivors);
}

[[gnu::noinline]] void refine_mesh() {
  for (volatile bool is_refining = true; is_refining;) {
  }
}

/// An `eventfd` that counts the job's warnings.
int warnings = -1;

/// A signal handler makes `poll` fail, unless the call is resumed.
[[gnu::noinline]] void await_input() {
  pollfd watched{warnings, POLLIN, 0};
  require(poll(&watched, 1, -1) == 1);
}

[[gnu::noinline]] int update_ghosts(const std::string& scene, const volatile int* cell) {
  if (scene == "abort")
    std::abort();
  if (void (*volatile callback)() = nullptr; scene == "jump")
    callback(); // NOLINT(clang-analyzer-core.CallAndMessage): the crash is the point
  volatile int own = *cell;
  return scene == "overflow" ? update_ghosts(scene, &own) + own : own;
}

void misbehave(const std::string& scene) {
  int cell = 0;
  int* volatile nowhere = nullptr;
  if (scene == "spin")
    refine_mesh();
  else if (scene == "doze")
    await_input();
  else
    require(update_ghosts(scene, scene == "fault" ? nowhere : &cell) == 0);
}

void play(const words& arguments, int ranks_each, actors::rank_context& self) {
  communicator& world = self.world();
  const std::string& scene = arguments.at(0);
  bool is_chosen = arguments.size() > 1 && arguments[1] == std::to_string(world.rank());
  if (scene == "kills") {
    bool lends = std::getenv("ACTORS_SHARE_BUFFERS") != nullptr;
    survive_kills(world, static_cast<unsigned>(std::stoul(arguments.at(1))), ranks_each,
                  [&](const communicator& group, int step) {
                    lends ? take_lending_step(self.device(), group, step) : take_step(group, step);
                  });
    return;
  }
  if (std::vector<int> all = world.all_gather_value(getpid()); world.rank() == 0)
    pids = all;
  if (scene == "calls") {
    for (int step = 0; step < 14; ++step)
      take_step(world, step);
    say_members(world);
    std::vector<int> places = world.all_gather_value(world.local_rank());
    std::vector<int> sizes = world.all_gather_value(world.split_by_host().size());
    if (world.rank() == 0)
      say("local ranks" + text_of(places) + "\nranks on the host" + text_of(sizes));
  } else if (scene == "mismatch") {
    world.barrier(is_chosen ? "odd" : "even");
  } else if (scene == "idle" || scene == "orphan") {
    if (is_chosen && scene == "orphan" && fork() == 0)
      pause();
    if (is_chosen)
      say("idle");
    is_chosen ? void(scene == "idle" ? pause() : raise(SIGKILL)) : world.barrier("awaited");
  } else if (scene == "exit") {
    if (is_chosen || arguments.at(1) == "all")
      std::exit(std::stoi(arguments.at(2)));
    world.barrier();
  } else if (scene == "throw") {
    if (is_chosen)
      throw std::runtime_error{"bad input"};
    pause();
  } else if (scene == "barriers") {
    for (int step = 0; step < 300; ++step)
      world.barrier();
    if (arguments.size() > 1)
      is_chosen ? void(raise(SIGKILL)) : world.barrier("awaited");
  } else if (scene == "unflushed") {
    if (is_chosen) {
      std::printf("buffered, and no whole line");
      std::fputs("idle\n", stderr);
    }
    is_chosen ? void(pause()) : world.barrier("awaited");
  } else if (scene == "spin" || scene == "doze" || scene == "abort" || scene == "fault" ||
             scene == "jump" || scene == "overflow") {
    if (is_chosen)
      misbehave(scene);
    world.barrier();
  } else if (scene == "suspend") {
    if (is_chosen)
      raise(SIGSTOP);
    say_members(world);
  } else if (scene == "exclude") {
    communicator survivors = await_verdict(world, [&] {
      if (is_chosen)
        raise(SIGSTOP);
    });
    if (world.rank() == 0)
      kill(pids.at(std::stoul(arguments[1])), SIGCONT);
    say_members(survivors);
  } else if (scene == "messages") {
    lose_messages(world, std::stoi(arguments.at(1)));
  } else if (scene == "discard") {
    discard(world, is_chosen, std::stoi(arguments.at(1)));
  } else {
    say_members(await_verdict(world, [&] {
      if (is_chosen)
        // NOLINTNEXTLINE(bugprone-command-processor): the test gives a shell command
        scene == "reset" ? break_connections() : require(std::system(arguments.at(2).c_str()) == 0);
    }));
    // Its port stays open until the other side has made up its mind, and has ended.
    if (scene == "reset")
      await_end_of(pids.at(1));
  }
}

} // namespace

/// SCENE [RANK or SEED] [COMMAND]. SCENARIO_RANKS sets the ranks of a process, and SCENARIO_RUNS
/// how many times the scene is played. A verdict is left uncaught.
int main(int argc, char** argv) { // NOLINT(bugprone-exception-escape)
  words arguments(argv + 1, argv + argc);
  auto number = [](const char* name) {
    const char* text = std::getenv(name);
    return text != nullptr ? std::stoi(text) : 1;
  };
  actors::options options;
  options.ranks = number("SCENARIO_RANKS");
  if (arguments.at(0) == "suspend")
    options.log = [&](actors::log_level /*level*/, std::string_view message) {
      say(std::string{message});
      if (message.starts_with("the process of"))
        kill(pids.at(std::stoul(arguments.at(1))), SIGCONT);
    };
  if (arguments.at(0) == "doze") {
    warnings = eventfd(0, EFD_CLOEXEC);
    options.log = [](actors::log_level /*level*/, std::string_view message) {
      say(std::string{message});
      if (message.ends_with("the job goes on"))
        eventfd_write(warnings, 1);
    };
  }
  for (int run = 0; run < number("SCENARIO_RUNS"); ++run)
    actors::run(options,
                [&](actors::rank_context& self) { play(arguments, *options.ranks, self); });
}
