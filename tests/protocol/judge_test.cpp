// The judge on positions made by hand: no threads and no clocks.

#include "protocol/report.hpp"
#include "protocol/ruling.hpp"
#include "protocol/text.hpp"
#include "protocol/verdict_log.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <numeric>

namespace judge_tests {
namespace {

using namespace actors;
using namespace actors::detail;
using ranks = std::vector<int>;

constexpr seconds at_once{0};
constexpr seconds much_later{100};
constexpr seconds timeout{600};

/// A job at its first call on the world. Each letter is a rank: `a` to `c` wait in that call, `r`
/// has returned, `f` has failed and `.` is running.
snapshot job_at(std::string_view letters) {
  auto world =
      std::make_shared<communicator_info>(communicator_info{1, "world", ranks(letters.size())});
  std::iota(world->ranks.begin(), world->ranks.end(), 0);
  snapshot positions;
  for (char letter : letters) {
    position& at = positions.emplace_back();
    at.memberships.push_back({world});
    if (letter == 'r') {
      at.state = activity::returned;
    } else if (letter == 'f') {
      at.state = activity::failed;
      at.failed = failure{"it broke"};
    } else if (letter != '.') {
      at.state = activity::waiting;
      at.memberships.front().posted = 1;
      at.calls.push_back({1, 1, 1, {.label = {letter}, .fingerprint = std::uint64_t(letter)}});
      at.awaited = {{1}};
    }
  }
  return positions;
}

judgement judged(const snapshot& positions, seconds adjourned = much_later) {
  return judge(wait_graph{positions}, adjourned, timeout);
}

/// The rule, in its plainest form: all present ranks outside a group with a safe lead.
ranks suspects_by_rule(const std::string& letters) {
  ranks suspects;
  for (std::size_t rank = 0; rank < letters.size(); ++rank) {
    auto size_of = [&](char letter) { return std::ranges::count(letters, letter); };
    bool is_right = std::ranges::all_of(std::string_view{"abcr"}, [&](char other) {
      return other == letters[rank] || size_of(letters[rank]) - size_of(other) > size_of('.');
    });
    if (letters[rank] != '.' && !is_right)
      suspects.push_back(static_cast<int>(rank));
  }
  return suspects;
}

TEST_CASE("the hash of a label is XXH3, on every host") {
  CHECK(hash_text("gradients") == 0x545962754031141eU);
}

TEST_CASE("every arrangement of five ranks at one call is judged by the rule") {
  constexpr std::string_view states = "abcr.";
  for (int number = 0; number < 5 * 5 * 5 * 5 * 5; ++number) {
    std::string letters;
    for (int rest = number; letters.size() < 5; rest /= 5)
      letters += states[rest % 5];
    INFO(doctest::String{letters.c_str()});
    auto has = [&](char letter) { return letters.find(letter) != std::string::npos; };
    auto calls = std::ranges::count_if(states.substr(0, 3), has);

    snapshot positions = job_at(letters);
    judgement decided = judged(positions);
    if (calls == 0 || (calls == 1 && !has('r'))) {
      CHECK_FALSE(decided.outcome);
      continue;
    }
    REQUIRE(decided.outcome);
    CHECK(decided.outcome->kind == (calls > 1 ? fault::mismatch : fault::departed));
    CHECK(decided.outcome->suspects == suspects_by_rule(letters));
    CHECK(std::ssize(decided.outcome->absent) == std::ranges::count(letters, '.'));
    CHECK(judged(positions, at_once).is_adjourned == has('.'));
  }
}

TEST_CASE("a call that a returned rank completed is not a departure") {
  snapshot positions = job_at("aar");
  positions[2].memberships.front().posted = positions[2].memberships.front().completed = 1;
  CHECK_FALSE(judged(positions).outcome);
}

TEST_CASE("a member that has just come to an announced call gets time to release the others") {
  snapshot positions = job_at("aba");
  auto pair = std::make_shared<communicator_info>(communicator_info{2, "pair", {0, 1}});
  positions[0].memberships.push_back({pair});
  positions[1].memberships.front().posted = 0;
  positions[1].memberships.push_back({pair, 1});
  positions[1].calls.front().communicator = pair->id;
  for (position& at : positions)
    at.calls.front().call.announced = announced_record{"broadcast"};
  CHECK(judged(positions, at_once).outcome);

  for (activity moving : {activity::polling, activity::returned}) {
    positions[2].state = moving;
    CHECK(judged(positions, seconds{0.3}).is_adjourned);
    REQUIRE(judged(positions).outcome);
    CHECK(judged(positions).outcome->kind == fault::deadlock);
  }
}

TEST_CASE("failed ranks are named together, before any disagreement") {
  judgement decided = judged(job_at("afbf"), at_once);
  REQUIRE(decided.outcome);
  CHECK(decided.outcome->kind == fault::failed);
  CHECK(decided.outcome->suspects == ranks{1, 3});
}

TEST_CASE("a rank that ended because of a verdict passes that verdict on") {
  snapshot positions = job_at("aaf");
  positions[2].affected_by = std::make_shared<verdict>();
  judgement decided = judged(positions, at_once);
  CHECK(decided.outcome == positions[2].affected_by);
  CHECK_FALSE(decided.is_new);
}

TEST_CASE("a verdict dooms only the calls that not all members have posted") {
  snapshot positions = job_at("aaa");
  positions[0].memberships.front().posted = 2;
  positions[0].calls.push_back({2, 1, 2});
  positions[2].state = activity::failed;
  positions[2].failed = failure{"it broke"};
  wait_graph graph{positions};
  std::vector<ruling> rulings = rulings_for(graph, judge(graph, much_later, timeout));
  CHECK(rulings[0].aborted == std::vector<call_serial>{2});
  CHECK(rulings[1].aborted.empty());
  CHECK(rulings[1].broken == std::vector<communicator_id>{1});
  CHECK_FALSE(rulings[1].is_affected);
}

TEST_CASE("a wait counts from the end of a long phase") {
  snapshot positions = job_at("aa.");
  positions[0].waited = timeout - seconds{1};
  CHECK_FALSE(judged(positions).outcome);
  positions[0].waited = 10 * timeout;
  positions[2].since_phase = timeout - seconds{1};
  CHECK_FALSE(judged(positions).outcome);
  positions[2].since_phase = timeout;
  judgement decided = judged(positions);
  REQUIRE(decided.outcome);
  CHECK(report_text(*decided.outcome).starts_with("rank 2 did not arrive within 10 min at call 1"));
}

TEST_CASE("a snapshot is not quiet while an announcement is on its way to an open receive") {
  snapshot positions = job_at("..");
  positions[0].calls.push_back({1, 1, 0, {.what = operation::recv, .peer = 1}});
  positions[0].transfers = {{.peer = 1, .posted = 1, .received = 0}};
  CHECK(is_quiet(positions));
  positions[1].transfers = {{.peer = 0, .posted = 1, .received = 1}};
  CHECK_FALSE(is_quiet(positions));
}

TEST_CASE("rank lists fold, so that thousands fit a line") {
  CHECK(rank_list(ranks{2}) == "rank 2");
  CHECK(rank_list(ranks{0, 1, 3, 4, 5, 6, 7}) == "ranks 0-1, 3-7");
  CHECK(rank_list(ranks{0, 2, 4, 6, 8, 9, 11}) == "ranks 0-8 step 2, 9, 11");
  ranks squares;
  for (int root = 2; root < 66; ++root)
    squares.push_back(root * root);
  CHECK(rank_list(squares) == "ranks 4, 9, 16, 25, 36, 49, 64, 81, and 56 more");
}

TEST_CASE("a label cannot break a line or drive a terminal") {
  CHECK(printable("é\n\x1b[0m\xc2\x9b\xff\xe2\x82") == "é\\n\\x1b[0m\\xc2\\x9b\\xff\\xe2\\x82");
}

TEST_CASE("a successor completes a shrink with the members that its predecessor gave some ranks") {
  auto world = std::make_shared<communicator_info>(communicator_info{1, "world", {0, 1, 2}});
  auto shrink_communicator =
      std::make_shared<communicator_info>(communicator_info{2, "world", {0, 1, 2}, 1});
  auto loss = std::make_shared<verdict>(verdict{.kind = fault::lost, .suspects = {0}});
  snapshot positions{
      {.state = activity::lost,
       .is_proven_dead = true,
       .failed = failure{"dead"},
       .affected_by = loss},
      {.memberships = {{world}, {shrink_communicator, 1, 1, true}},
       .shrink_results = {std::make_shared<shrink_result>(shrink_result{2, {0, 1, 2}})}},
      {.state = activity::waiting,
       .memberships = {{world}, {shrink_communicator, 1, 0}},
       .calls = {{1, 2, 1, {.what = operation::shrink}}},
       .awaited = {{1}}}};
  verdict_log successor;
  successor.adopt(positions);
  narrow_shrinks(positions);
  wait_graph graph{positions};
  CHECK_FALSE(judge(graph, seconds{10}, seconds{600}).outcome);
  shared_shrink adopted = successor.settle_shrinks(graph).shrunk;
  REQUIRE(adopted);
  CHECK(adopted->ranks == std::vector{0, 1, 2});
}

TEST_CASE("a rank whose send is under way with a silent one is not late") {
  auto world = std::make_shared<communicator_info>(communicator_info{1, "world", {0, 1, 2}});
  call_record send{.what = operation::send};
  send.peer = 2;
  snapshot positions{{.state = activity::waiting,
                      .memberships = {{world, 1}},
                      .calls = {{1, 1, 1, {.what = operation::barrier}}},
                      .awaited = {{1}},
                      .waited = seconds{9}},
                     {.state = activity::waiting,
                      .memberships = {{world}},
                      .calls = {{1, 1, 0, send, call_standing::matched}},
                      .awaited = {{1}}},
                     {.is_silent = true}};
  wait_graph graph{positions};
  CHECK(may_blame_silence(graph, {.kind = fault::timeout, .suspects = {1}}));
  CHECK_FALSE(may_blame_silence(graph, {.kind = fault::mismatch, .suspects = {1}}));
  CHECK(depends_on_silent_ranks(graph, judge(graph, seconds{0}, seconds{5})));
}

TEST_CASE("a ruling that has reached only some members is finished before anything is thawed") {
  auto world = std::make_shared<communicator_info>(communicator_info{1, "world", {0, 1}});
  auto late = std::make_shared<verdict>(verdict{.kind = fault::timeout, .suspects = {1}});
  snapshot positions{
      {.memberships = {{.info = world, .posted = 1, .broken_by = late}}, .affected_by = late},
      {.memberships = {{world}}}};
  wait_graph graph{positions};
  std::vector<ruling> rulings = rulings_for(graph, judge(graph, seconds{0}, seconds{600}));
  CHECK(rulings[1].outcome == late);
  CHECK(rulings[1].broken == std::vector<communicator_id>{1});
}

} // namespace
} // namespace judge_tests
