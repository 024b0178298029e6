#include "messages.hpp"

#include "comparison.hpp"

#include <actors/actors.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include <unistd.h>

namespace bench {

namespace {

using actors::communicator;

void require(bool is_right, const char* what) {
  if (!is_right)
    throw std::runtime_error{fmt::format("{} gave a wrong result", what)};
}

template <class Work>
double timed(const communicator& world, Work work) {
  world.barrier();
  auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
}

std::int64_t sum_below(std::int64_t count) {
  return count * (count - 1) / 2;
}

double time_sends(const communicator& world, std::int64_t count) {
  actors::inbox<edge> inbox{world};
  std::int64_t total = 0;
  inbox.on([&](edge message) { total += message.from; });
  double seconds = timed(world, [&] {
    for (std::int64_t each = 0; each < count; ++each)
      inbox.send(1 - world.rank(), edge{each, each});
    inbox.until_quiet();
  });
  require(total == sum_below(count), "inbox.send");
  return seconds;
}

/// The same messages in batches that the program fills and reads, and whose memory it uses again.
double time_batches(const communicator& world, std::int64_t count) {
  constexpr std::int64_t batch = 4096;
  std::vector<std::vector<edge>> parcels(2);
  std::int64_t total = 0;
  double seconds = timed(world, [&] {
    for (std::int64_t first = 0; first < count; first += batch) {
      for (std::int64_t each = first; each < std::min(first + batch, count); ++each)
        parcels[1 - world.rank()].push_back({each, each});
      parcels = world.exchange(std::move(parcels));
      for (std::vector<edge>& parcel : parcels) {
        for (const edge& message : parcel)
          total += message.from;
        parcel.clear();
      }
    }
  });
  require(total == sum_below(count), "exchange");
  return seconds;
}

double time_asks(const communicator& world, std::int64_t count) {
  actors::inbox<edge> inbox{world};
  inbox.on([](edge message) { return message; });
  return timed(world, [&] {
    for (std::int64_t each = 0; world.rank() == 0 && each < count; ++each)
      require(inbox.ask<edge>(1, edge{each, each}).get().to == each, "inbox.ask");
    inbox.until_quiet();
  });
}

double time_ping_pongs(const communicator& world, std::int64_t count) {
  return timed(world, [&] {
    for (std::int64_t each = 0; each < count; ++each) {
      std::array<edge, 1> message{edge{each, each}};
      if (world.rank() == 0)
        world.send(message, 1);
      message = {};
      world.recv(message, 1 - world.rank());
      if (world.rank() == 1)
        world.send(message, 0);
      require(message[0].to == each, "ping-pong");
    }
  });
}

struct message_trial {
  const char* name;
  double (*time)(const communicator&, std::int64_t count);
  std::int64_t count;
  /// In how many directions `count` messages go.
  int senders;
};

constexpr auto trials = std::to_array<message_trial>({{"send", time_sends, 1 << 22, 2},
                                                      {"exchange", time_batches, 1 << 22, 2},
                                                      {"caf", time_plain_caf, 1 << 15, 1},
                                                      {"ask", time_asks, 1 << 14, 1},
                                                      {"ping_pong", time_ping_pongs, 1 << 14, 1}});

/// The median seconds for one message or round trip of each trial.
std::vector<double> take_turns(const communicator& world, int rounds) {
  std::array<std::vector<double>, trials.size()> samples;
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t at = 0; at < trials.size(); ++at) {
      const message_trial& each = trials[at];
      samples[at].push_back(each.time(world, each.count) /
                            static_cast<double>(each.count * each.senders));
    }
  }
  std::vector<double> medians(trials.size());
  std::ranges::transform(samples, medians.begin(), median);
  return medians;
}

void print(const std::vector<double>& seconds, bool as_json) {
  if (as_json) {
    for (std::size_t at = 0; at < trials.size(); ++at)
      fmt::print("{}\"{}\": {}", at == 0 ? "{\"seconds\": {" : ", ", trials[at].name, seconds[at]);
    fmt::print("}}}}\n");
    return;
  }
  fmt::print("| 16 B between 2 ranks | ns | the inbox's time over this |\n|---|--:|--:|\n");
  for (std::size_t at = 0; at < trials.size(); ++at)
    fmt::print("| {} | {:.1f} | {:.3g} |\n", trials[at].name, seconds[at] * 1e9,
               seconds[at < 3 ? 0 : 3] / seconds[at]);
}

[[noreturn]] void start_processes(int rounds, bool as_json) {
  std::filesystem::path self = std::filesystem::read_symlink("/proc/self/exe");
  std::filesystem::path launcher = self.parent_path() / "actors";
  execl(launcher.c_str(), "actors", "run", "-n", "2", self.c_str(), "--messages", "--rounds",
        std::to_string(rounds).c_str(), as_json ? "--json" : nullptr, nullptr);
  throw std::system_error{errno, std::generic_category(), "cannot start " + launcher.string()};
}

} // namespace

void compare_messages(placement where, int rounds, bool as_json) {
  if (where == placement::hosts)
    throw std::runtime_error{"--messages times threads or processes"};
  if (where == placement::processes)
    start_processes(rounds, as_json);
  actors::options options;
  options.ranks = std::getenv("ACTORS_PROCESS") != nullptr ? 1 : 2;
  actors::run(options, [&](actors::rank_context& self) {
    if (self.world().size() != 2)
      throw std::runtime_error{"--messages needs a job of 2 ranks"};
    std::vector<double> seconds = take_turns(self.world(), rounds);
    if (self.world().rank() == 0)
      print(seconds, as_json);
  });
}

} // namespace bench
