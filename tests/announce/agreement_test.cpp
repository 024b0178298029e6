// The ledgers of many ranks and the judge, in one thread, over links that deliver in a seeded
// order.

#include "announce/call_ledger.hpp"
#include "protocol/judge.hpp"
#include "protocol/report.hpp"

#include <actors/report.hpp>

#include <doctest/doctest.h>

#include <numeric>
#include <random>

namespace agreement {
namespace {

using namespace actors::detail;
using actors::fault;
using ranks = std::vector<int>;

struct lane {
  std::deque<owned_packet> packets;
  /// A packet that found no room, which must be the next.
  std::optional<std::pair<call_serial, std::size_t>> refused;
};

struct network {
  std::mt19937 chance;
  std::map<std::pair<int, route>, lane> lanes = {};

  bool one_in(unsigned count) { return chance() % count == 0; }
};

class fitful_links final : public links {
public:
  fitful_links(network& all, int rank) : all_(all), rank_(rank) {}

  bool shares_memory(int /*peer*/) const override { return false; }
  std::size_t eager_limit(int /*peer*/) const override { return 0; }
  std::size_t piece_bytes() const override { return 7 * sizeof(call_summary); }
  bool try_send_to_inbox(int /*peer*/, owned_packet& /*packet*/) override { return false; }
  void collect_for_inboxes(std::vector<owned_packet>& /*arrived*/) override {}

  bool try_send(route to, const envelope& head, std::span<const std::byte> payload) override {
    lane& way = all_.lanes[{to.peer, {rank_, to.lane}}];
    std::pair look{head.serial, payload.size()};
    if (way.refused.value_or(look) != look)
      FAIL("a packet has taken the place of one that was refused");
    way.refused = all_.one_in(5) ? std::optional{look} : std::nullopt;
    if (!way.refused)
      way.packets.push_back({{}, head, {payload.begin(), payload.end()}});
    return !way.refused;
  }

  std::optional<packet_view> peek(route from) override {
    const std::deque<owned_packet>& waiting = all_.lanes[{rank_, from}].packets;
    if (waiting.empty() || all_.one_in(5))
      return std::nullopt;
    return packet_view{waiting.front().head, waiting.front().payload};
  }

  void pop(route from) override { all_.lanes[{rank_, from}].packets.pop_front(); }

private:
  network& all_;
  int rank_;
};

struct step {
  std::uint64_t communicator = 0;
  /// Null closes the communicator.
  const char* operation = "sum";
  std::vector<actors_field> fields = {};
  std::vector<actors_part> gives = {};
  std::vector<actors_part> takes = {};
  bool has_unknown_parts = false;
};

using program = std::function<std::vector<step>(int rank)>;

class simulated_job {
public:
  simulated_job(int size, const program& steps_of, unsigned seed) : all_{std::mt19937{seed}} {
    everyone_.resize(size);
    std::iota(everyone_.begin(), everyone_.end(), 0);
    for (int rank : everyone_)
      ranks_.push_back({call_ledger{rank, size, 8}, {all_, rank}, steps_of(rank)});
  }

  /// Returns the verdict, or null once all is agreed. The ranks move on between their answers.
  std::shared_ptr<const verdict> run() {
    for (int surveys = 0; surveys < 10'000; ++surveys) {
      if (std::ranges::all_of(ranks_, [](const member& each) {
            return each.has_departed() && each.ledger.is_quiet();
          }))
        return nullptr;
      if (survey())
        if (std::shared_ptr<const verdict> outcome = survey())
          return outcome;
    }
    FAIL("the job has neither ended nor had a verdict");
    return nullptr;
  }

private:
  struct member {
    call_ledger ledger;
    fitful_links wires;
    std::vector<step> steps;
    std::size_t next = 0;
    std::map<std::uint64_t, communicator_id> opened = {};

    bool has_departed() const { return next == steps.size(); }
  };

  void take_step(member& self) {
    const step& now = self.steps[self.next++];
    auto [entry, is_new] = self.opened.try_emplace(now.communicator);
    if (is_new)
      entry->second = self.ledger.open(now.communicator, "all", everyone_);
    if (now.operation == nullptr) {
      self.ledger.close(entry->second);
      return;
    }
    self.ledger.add(entry->second, {now.operation,
                                    ACTORS_NON_BLOCKING,
                                    {"program.c", 7, nullptr},
                                    now.fields.data(),
                                    now.fields.size(),
                                    now.gives.data(),
                                    now.gives.size(),
                                    now.takes.data(),
                                    now.takes.size(),
                                    now.has_unknown_parts ? 1 : 0,
                                    0});
  }

  void move_some_rank() {
    member& self = ranks_[all_.chance() % ranks_.size()];
    for (auto left = all_.one_in(8) ? 200 : all_.chance() % 8; left > 0 && !self.has_departed();
         --left)
      take_step(self);
    if (all_.one_in(2))
      self.ledger.advance(self.wires);
  }

  std::shared_ptr<const verdict> survey() {
    snapshot positions(ranks_.size());
    ranks order = everyone_;
    std::ranges::shuffle(order, all_.chance);
    for (int rank : order) {
      for (auto moves = all_.chance() % 6; moves > 0; --moves)
        move_some_rank();
      positions[rank].state = ranks_[rank].has_departed() ? activity::returned : activity::running;
      ranks_[rank].ledger.describe(positions[rank], 1, site_lookup::skipped, {}, false);
    }
    return judge(wait_graph{positions}, seconds{0}, seconds::max()).outcome;
  }

  network all_;
  ranks everyone_;
  std::deque<member> ranks_;
};

actors_field number(const char* name, std::int64_t value, std::uint32_t flags = 0) {
  return {name, nullptr, value, flags};
}

/// Many calls on one communicator, among more short-lived ones than a rank remembers.
std::vector<step> long_program(int /*rank*/) {
  std::vector<step> steps;
  for (std::uint64_t round = 1; round <= 80; ++round) {
    for (int call = 0; call < 3; ++call)
      steps.push_back({.fields = {number("count", std::ssize(steps))}});
    steps.push_back({round, "barrier"});
    steps.push_back({round, nullptr});
  }
  return steps;
}

/// The verdict on four ranks that each make one call.
std::shared_ptr<const verdict> verdict_on(const std::function<step(int rank)>& call_of) {
  return simulated_job{4, [&](int rank) { return std::vector{call_of(rank)}; }, 1}.run();
}

step all_to_all(int rank, std::uint64_t signature, const char* type, std::uint64_t to_first = 4) {
  step made;
  for (int peer = 0; peer < 4; ++peer) {
    std::uint64_t size = peer == 0 && rank == 3 ? to_first : 4;
    made.gives.push_back({peer, size, signature, type, static_cast<std::int64_t>(size / 4)});
    made.takes.push_back({3 - peer, 4, signature, type, 1});
  }
  return made;
}

TEST_CASE("ranks that run far ahead of each other are never accused") {
  for (unsigned seed = 0; seed < 30; ++seed) {
    CAPTURE(seed);
    int size = seed < 2 ? 35 : static_cast<int>(seed % 5) + 1;
    std::shared_ptr<const verdict> outcome = simulated_job{size, long_program, seed}.run();
    REQUIRE_MESSAGE(!outcome, report_text(*outcome));
  }
}

TEST_CASE("one wrong call is found wherever its rank is in the tree, however far all have run on") {
  for (unsigned seed = 0; seed < 30; ++seed) {
    CAPTURE(seed);
    int size = seed < 3 ? 35 : static_cast<int>(seed % 3) + 3;
    int culprit = static_cast<int>(seed * 17) % size;
    std::size_t round = seed * 11 % 80;
    auto steps_of = [&](int rank) {
      std::vector<step> steps = long_program(rank);
      steps[5 * round].fields[0].number += rank == culprit ? 1 : 0;
      return steps;
    };
    std::shared_ptr<const verdict> outcome = simulated_job{size, steps_of, seed}.run();
    REQUIRE(outcome);
    CHECK(outcome->kind == fault::mismatch);
    CHECK(outcome->suspects == ranks{culprit});
    CHECK(outcome->disputes.front().sequence == 3 * round + 1);
  }
}

TEST_CASE("a rank that departs one call short, or one call late, is the only suspect") {
  for (unsigned seed = 0; seed < 20; ++seed) {
    CAPTURE(seed);
    auto culprit = static_cast<int>(seed / 2 % 4);
    auto steps_of = [&](int rank) {
      std::vector<step> steps = long_program(rank);
      if ((rank == culprit) == (seed % 2 == 0))
        steps.emplace_back();
      return steps;
    };
    std::shared_ptr<const verdict> outcome = simulated_job{4, steps_of, seed}.run();
    REQUIRE(outcome);
    CHECK(outcome->kind == fault::departed);
    CHECK(outcome->suspects == ranks{culprit});
  }
}

TEST_CASE("a report shows the fields that are not hidden, and names those that differ") {
  std::shared_ptr<const verdict> outcome = verdict_on([](int rank) {
    return step{.fields = {{"type", rank == 2 ? "f32" : "i64", 0, ACTORS_FIELD_UNCHECKED},
                           number("size", rank == 2 ? 4 : 8, ACTORS_FIELD_HIDDEN),
                           number("root", 0)}};
  });
  REQUIRE(outcome);
  CHECK(report_text(*outcome) == "rank 2 is out of step at call 1 on communicator \"all\"\n"
                                 "  ranks 0-1, 3  sum(type=i64, root=0)  program.c:7\n"
                                 "  rank 2        sum(type=f32, root=0)  program.c:7\n"
                                 "  they differ in: size");
  CHECK(
      actors::explain(report_json(*outcome)).find("!  all 1  sum(type=i64, root=0) program.c:7") !=
      std::string::npos);
}

TEST_CASE("a field that is only shown may differ") {
  CHECK_FALSE(verdict_on(
      [](int rank) { return step{.fields = {number("own", rank, ACTORS_FIELD_UNCHECKED)}}; }));
}

TEST_CASE("a rank that leaves the optional fields out matches any, and is not blamed for others") {
  auto with_operator_of_rank_3 = [](int given) {
    return verdict_on([&](int rank) {
      return rank == 0
                 ? step{}
                 : step{.fields = {number("op", rank == 3 ? given : 1, ACTORS_FIELD_OPTIONAL)}};
    });
  };
  CHECK_FALSE(with_operator_of_rank_3(1));
  std::shared_ptr<const verdict> outcome = with_operator_of_rank_3(2);
  REQUIRE(outcome);
  CHECK(outcome->suspects == ranks{3});
  CHECK(outcome->disputes.front().differences == std::vector<std::string>{"op"});
}

TEST_CASE("one part that differs names both its ends") {
  std::shared_ptr<const verdict> outcome =
      verdict_on([](int rank) { return all_to_all(rank, 1, "int", 12); });
  REQUIRE(outcome);
  CHECK(outcome->suspects == ranks{0, 3});
  CHECK(outcome->disputes.front().notes.front() ==
        "rank 3 sends int[3] to rank 0, which expects int[1]");
}

TEST_CASE("a part that differs is no departure, whichever ranks it is between") {
  std::shared_ptr<const verdict> outcome = verdict_on([](int rank) {
    step made = all_to_all(rank, 1, "int");
    made.gives[2].size += rank == 1 ? 4 : 0;
    return made;
  });
  REQUIRE(outcome);
  CHECK(report_text(*outcome).starts_with("ranks 1-2 are out of step"));
}

TEST_CASE("of two ranks, the one that has left is named, and both are suspects") {
  auto steps_of = [](int rank) { return std::vector<step>(2 - rank); };
  std::shared_ptr<const verdict> outcome = simulated_job{2, steps_of, 1}.run();
  REQUIRE(outcome);
  CHECK(report_text(*outcome).starts_with("rank 1 departed before call 2"));
  CHECK(outcome->suspects == ranks{0, 1});
}

TEST_CASE("a rank whose parts all have another type is named alone") {
  std::shared_ptr<const verdict> outcome = verdict_on([](int rank) {
    return rank == 1 ? all_to_all(rank, 2, "float") : all_to_all(rank, 1, "int");
  });
  REQUIRE(outcome);
  CHECK(outcome->suspects == ranks{1});
  CHECK(outcome->disputes.front().differences == std::vector<std::string>{"type"});
}

TEST_CASE("the judge and the members agree that one part without a signature spares all types") {
  for (unsigned seed = 0; seed < 20; ++seed) {
    auto steps_of = [](int rank) { return std::vector{all_to_all(rank, rank, "any")}; };
    CHECK_FALSE(simulated_job{4, steps_of, seed}.run());
  }
}

TEST_CASE("parts without a signature match any type but not any size, and unknown ones anything") {
  auto with_packed_rank = [](std::uint64_t to_first) {
    return verdict_on(
        [&](int rank) { return all_to_all(rank, rank == 1 ? 0 : 1, "int", to_first); });
  };
  CHECK_FALSE(with_packed_rank(4));
  CHECK(with_packed_rank(8));
  CHECK_FALSE(verdict_on([](int rank) {
    return rank == 2 ? step{.has_unknown_parts = true} : all_to_all(rank, 1, "int");
  }));
}

} // namespace
} // namespace agreement
