// Random programs with messages, run intact and with one fault put into one rank.

#include "job/seeds.hpp"
#include "support/jobs.hpp"

#include <random>

namespace message_property {
namespace {

using namespace support;

/// Its handler sends it on to up to two ranks, which its salt picks, until it has no hops left.
struct rumour {
  std::uint64_t salt;
  int hops;
};

struct question {
  std::string text;
};

enum class action : std::uint8_t { send, burst, ask, ask_ahead, poll };

struct step {
  action what;
  int to;
  rumour message;
};

/// The steps of each rank, then an until_quiet, and maybe a barrier.
struct phase {
  std::vector<std::vector<step>> steps;
  bool has_barrier;
};

enum class slip : std::uint8_t {
  none,
  lists_other_types,
  skips_until_quiet,
  throws,
  lacks_handler,
  asks_into_barrier,
  sends_at_the_end,
};

struct program {
  int size;
  std::size_t window;
  std::vector<phase> phases;
  slip fault = slip::none;
  int culprit = -1;
  std::size_t faulty_phase = 0;
};

constexpr int burst_length = 3000;

program generate(std::mt19937_64& random) {
  program made{static_cast<int>(2 + random() % 5), random() % 2 * 2000, {}};
  made.phases.resize(1 + random() % 4);
  for (phase& each : made.phases) {
    each = {std::vector<std::vector<step>>(made.size), random() % 2 == 0};
    for (std::vector<step>& steps : each.steps)
      for (std::uint64_t left = random() % 6; left > 0; --left)
        steps.push_back({static_cast<action>(random() % 5),
                         static_cast<int>(random() % made.size),
                         {random(), static_cast<int>(random() % 9)}});
  }
  return made;
}

template <class Send>
void spread(rumour heard, int size, Send send) {
  std::minstd_rand random{static_cast<std::uint32_t>(heard.salt)};
  for (std::uint64_t left = heard.hops > 0 ? random() % 3 : 0; left > 0; --left) {
    auto to = static_cast<int>(random() % size);
    send(to, rumour{random(), heard.hops - 1});
  }
}

/// By rank, the sum of the salts that it hears in a phase, worked out one message at a time.
std::vector<std::uint64_t> expected_sums(const phase& played, int size) {
  std::vector<std::uint64_t> sums(size);
  std::vector<std::pair<int, rumour>> flying;
  for (const std::vector<step>& steps : played.steps) {
    for (const step& each : steps) {
      if (each.what == action::send)
        flying.emplace_back(each.to, each.message);
      if (each.what == action::burst)
        sums[each.to] += burst_length * each.message.salt;
    }
  }
  while (!flying.empty()) {
    auto [at, heard] = flying.back();
    flying.pop_back();
    sums[at] += heard.salt;
    spread(heard, size, [&](int to, rumour next) { flying.emplace_back(to, next); });
  }
  return sums;
}

using mail = actors::inbox<rumour, question>;

/// Returns whether the replies that it has waited for were right.
bool take_step(const step& next, mail& box, std::vector<actors::result<std::string>>& open) {
  if (next.what == action::send)
    box.send(next.to, next.message);
  for (int each = 0; next.what == action::burst && each < burst_length; ++each)
    box.send(next.to, rumour{next.message.salt, 0});
  if (next.what == action::ask_ahead)
    open.push_back(box.ask<std::string>(next.to, question{}));
  if (next.what == action::poll)
    box.poll();
  return next.what != action::ask || box.ask<std::string>(next.to, question{"rank "}).get() ==
                                         "rank " + std::to_string(next.to);
}

/// Runs one rank's part, and returns whether all its results were right.
bool interpret(const program& subject, actors::communicator& world) {
  auto slips = [&](slip how) { return subject.fault == how && subject.culprit == world.rank(); };
  if (slips(slip::lists_other_types))
    actors::inbox<question, rumour>{world}.until_quiet();
  mail box{world, {.window = subject.window}};
  std::uint64_t sum = 0;
  if (!slips(slip::lacks_handler))
    box.on([&](const question& asked) { return asked.text + std::to_string(world.rank()); });
  box.on([&](rumour heard) {
    if (heard.hops < 0)
      throw std::domain_error{"a bad rumour"};
    sum += heard.salt;
    spread(heard, world.size(), [&](int to, rumour next) { box.send(to, next); });
  });

  bool is_right = true;
  int next = (world.rank() + 1) % world.size();
  for (std::size_t number = 0; number < subject.phases.size(); ++number) {
    const phase& played = subject.phases[number];
    bool is_faulty = number == subject.faulty_phase;
    std::vector<actors::result<std::string>> open;
    for (const step& each : played.steps[world.rank()])
      is_right = take_step(each, box, open) && is_right;
    if (is_faulty && subject.fault == slip::throws && next == subject.culprit)
      box.send(next, rumour{0, -1});
    if (is_faulty && subject.fault == slip::lacks_handler && next == subject.culprit)
      box.send(next, question{});
    if (!is_faulty || !slips(slip::skips_until_quiet))
      box.until_quiet(std::to_string(number));
    is_right =
        std::exchange(sum, 0) == expected_sums(played, world.size())[world.rank()] && is_right;
    actors::wait_all(open);
    // A wait for replies could still handle what is sent below.
    if (is_faulty && subject.fault >= slip::asks_into_barrier)
      world.barrier();
    if (is_faulty && slips(slip::asks_into_barrier))
      box.ask<std::string>(next, question{}).get();
    if (played.has_barrier || (is_faulty && subject.fault == slip::asks_into_barrier))
      world.barrier();
  }
  if (slips(slip::sends_at_the_end))
    box.send(next, rumour{});
  return is_right;
}

std::string try_seed(std::uint64_t seed) {
  INFO("seed ", seed);
  std::mt19937_64 random{seed};
  program subject = generate(random);
  actors::options options = job_of(subject.size, seed % 4 == 3 ? actors::transport_kind::mailbox
                                                               : actors::transport_kind::shared);
  CHECK_NOTHROW(run_world(options, [&](auto& world) { CHECK(interpret(subject, world)); }));

  subject.fault = static_cast<slip>(1 + random() % 6);
  subject.culprit = static_cast<int>(random() % subject.size);
  subject.faulty_phase = subject.fault == slip::sends_at_the_end ? subject.phases.size() - 1
                                                                 : random() % subject.phases.size();
  actors::group_error error = verdict_of(options, [&](auto& world) { interpret(subject, world); });
  INFO("culprit ", subject.culprit, "\n", text(error.what()));
  CHECK(std::ranges::count(error.suspects(), subject.culprit) == 1);
  bool is_failure = subject.fault == slip::throws || subject.fault == slip::lacks_handler;
  CHECK((error.kind() == actors::fault::failed) == is_failure);
  if (is_failure || (subject.size > 2 && subject.fault == slip::lists_other_types))
    CHECK(error.suspects() == ranks{subject.culprit});
  return std::string{to_string(error.kind())} +
         (error.suspects().size() == 1 ? " alone" : " among several");
}

const std::uint64_t programs = (property::program_count() + 3) / 4;

TEST_CASE("a correct program with messages gets no verdict, and a faulty one names the culprit" *
          doctest::timeout(120 + static_cast<double>(programs) / 2)) {
  std::map<std::string, int> endings = property::try_seeds(programs, try_seed);
  if (programs >= 100)
    CHECK(endings.size() >= 6);
}

} // namespace
} // namespace message_property
