// The boards on machines that hwloc makes up, with one thread playing all members.

#include "actors/error.hpp"
#include "support/environment.hpp"
#include "transport/line_tracker.hpp"
#include "transport/shared/counted_channel.hpp"
#include "transport/shared/domain_channel.hpp"

#include <doctest/doctest.h>

#include <numeric>
#include <random>

namespace {

using namespace actors::detail;
using word = std::uint64_t;

/// 2 packages, each of 2 NUMA nodes with 4 caches of 8 cores.
constexpr const char* server = "package:2 group:2 [numa] l3:4 core:8 pu:1";

std::vector<int> numbers_below(int end) {
  std::vector<int> all(static_cast<std::size_t>(end));
  std::iota(all.begin(), all.end(), 0);
  return all;
}

std::vector<core_share> dealt_on(const char* machine, const std::vector<int>& allowed, int ranks) {
  support::scoped_variable synthetic{"HWLOC_SYNTHETIC", machine};
  return deal_cores(allowed, ranks);
}

std::vector<domain_path> paths_on(const char* machine, int cores, int ranks) {
  std::vector<domain_path> paths;
  for (const core_share& each : dealt_on(machine, numbers_below(cores), ranks))
    paths.push_back(each.path);
  return paths;
}

/// It does not commute, and the input 0 makes it throw.
word chain(word total, word next) {
  if (next == 0)
    throw std::domain_error{"zero"};
  return total * 31 + next;
}

void chain_all(std::byte* out, const std::byte* a, const std::byte* b, std::size_t count,
               const void* /*state*/) {
  line_tracker::read(a, count * sizeof(word));
  line_tracker::read(b, count * sizeof(word));
  line_tracker::write(out, count * sizeof(word));
  for (std::size_t at = 0; at < count; ++at)
    reinterpret_cast<word*>(out)[at] =
        chain(reinterpret_cast<const word*>(a)[at], reinterpret_cast<const word*>(b)[at]);
}

constexpr user_op_table chain_table{chain_all, nullptr, nullptr};

/// Objects of different members must not share a cache line, as they would not on their own
/// threads.
template <class T>
struct alignas(tuning::cache_line) apart {
  T value;
};

enum class board_kind : std::uint8_t { counted, by_domain };

class simulated_members {
public:
  simulated_members(std::vector<domain_path> paths, board_kind kind)
      : paths_(std::move(paths)), size_(static_cast<int>(paths_.size())), bells_(paths_.size()),
        calls_(paths_.size()), data_(paths_.size()), order_(numbers_below(size_)) {
    auto info = std::make_shared<communicator_info>(communicator_info{1, "world", order_});
    auto counted = std::make_shared<counted_board>(size_);
    auto by_domain = std::make_shared<domain_board>(domain_tree{paths_});
    for (int rank = 0; rank < size_; ++rank) {
      if (kind == board_kind::counted)
        add(counted_channel{counted, info, rank, bells_, size_});
      else
        add(domain_channel{by_domain, info, rank, bells_});
    }
  }

  static word input(int rank, std::size_t index) { return 1 + rank * 1'000'000ULL + index; }

  /// Gives every member its call, with `count` elements in each part, and root 1.
  void prepare(operation what, std::size_t count) {
    std::size_t outputs = count * (what == operation::all_gather ? size_ : 1);
    for (int rank = 0; rank < size_; ++rank) {
      data_[rank].resize((count + outputs) / 8 + 2);
      word* in = data_[rank].front().value.data();
      word* out = what == operation::all_reduce ? in : in + (count + 7) / 8 * 8;
      for (std::size_t index = 0; index < count; ++index)
        in[index] = input(rank, index);
      call& made = calls_[rank].value = {};
      made.args = {.what = what,
                   .peer = 1,
                   .type = &type_of<word>,
                   .in = std::as_bytes(std::span{in, count}),
                   .out = std::as_writable_bytes(
                       std::span{out, what == operation::reduce && rank != 1 ? 0 : outputs}),
                   .op = {.user = is_reduction(what) ? &chain_table : nullptr, .state = this}};
      made.count = count;
      made.fingerprint = count;
    }
  }

  call& call_of(int rank) { return calls_[rank].value; }
  word* output(int rank) { return reinterpret_cast<word*>(call_of(rank).args.out.data()); }

  /// Steps the members in seeded turns, and says how each ended: "complete", "disagreed" or
  /// "threw". Each writes its input first and reads its output last.
  std::vector<std::string> run() {
    std::vector<std::string> endings(paths_.size());
    in_turn([&](int rank) {
      line_tracker::write(call_of(rank).args.in.data(), call_of(rank).args.in.size());
      channels_[rank]->begin(call_of(rank));
    });
    std::vector<const char*> ended(paths_.size());
    for (int turn = 0; turn < 10'000 && std::ranges::count(ended, nullptr) != 0; ++turn)
      in_turn([&](int rank) { ended[rank] = ended[rank] != nullptr ? ended[rank] : step(rank); });
    std::ranges::transform(ended, endings.begin(),
                           [](const char* how) { return how != nullptr ? how : "stuck"; });
    return endings;
  }

  /// The lines that cross in a call that has been made before.
  std::size_t crossings_of(operation what, std::size_t count) {
    for (int time = 0; time < 2; ++time) {
      prepare(what, count);
      line_tracker::take_crossings();
      REQUIRE(std::ranges::count(run(), "complete") == size_);
    }
    return line_tracker::take_crossings();
  }

private:
  template <class Channel>
  void add(Channel made) {
    auto whole = std::make_shared<apart<Channel>>(apart<Channel>{std::move(made)});
    channels_.emplace_back(whole, &whole->value);
  }

  template <class Act>
  void in_turn(Act act) {
    std::ranges::shuffle(order_, random_);
    for (int rank : order_) {
      line_tracker::act_as(paths_[rank].back());
      act(rank);
    }
    line_tracker::act_as(line_tracker::nobody);
  }

  const char* step(int rank) try {
    step_result result = channels_[rank]->advance(effort::full);
    if (result != step_result::complete)
      return result == step_result::disagreed ? "disagreed" : nullptr;
    line_tracker::read(output(rank), call_of(rank).args.out.size());
    return "complete";
  } catch (const std::domain_error&) {
    return "threw";
  }

  std::vector<domain_path> paths_;
  int size_;
  doorbells bells_;
  std::vector<apart<call>> calls_;
  std::vector<std::vector<apart<std::array<word, 8>>>> data_;
  std::vector<std::shared_ptr<channel>> channels_;
  std::vector<int> order_;
  std::mt19937 random_{1};
};

TEST_CASE("ranks get whole parts of the machine, in order, and only cores that are allowed") {
  std::vector<core_share> quarters = dealt_on(server, numbers_below(128), 4);
  CHECK(quarters[2].cores.size() == 32);
  CHECK(quarters[2].cores.front() == 64);
  CHECK(quarters[2].path == domain_path{1, 2, 8});

  // The kernel numbers a core's two threads far apart.
  std::vector<core_share> cores = dealt_on("core:2 pu:2(indexes=0,2,1,3)", numbers_below(4), 2);
  CHECK(cores[0].cores == std::vector{0, 2});
  CHECK(cores[1].cores == std::vector{1, 3});

  std::vector<core_share> crowded = dealt_on(server, {5, 70}, 4);
  for (int rank = 0; rank < 4; ++rank)
    CHECK(crowded[rank].cores == std::vector{rank < 2 ? 5 : 70});
  CHECK_THROWS_WITH_AS(dealt_on(server, {500}, 1), doctest::Contains{"the option pin is on"},
                       actors::error);
}

TEST_CASE("the tree follows the machine, down to where members still have company") {
  domain_tree full{paths_on(server, 128, 128)};
  CHECK(full.size() == 1 + 2 + 4 + 16);
  CHECK(full.leaves().size() == 16);
  CHECK(domain_tree{paths_on(server, 128, 16)}.leaves().size() == 4);
  CHECK(domain_tree{paths_on(server, 8, 8)}.size() == 1);
  CHECK(domain_tree{std::vector<domain_path>{{0}, {1}, {0}, {1}}}.size() == 1);
}

TEST_CASE("lines cross in proportion to the domains, and not to the members") {
  constexpr std::size_t domains = 16;
  struct example {
    operation what;
    std::size_t count;
    /// How often each line of one part must cross to each domain, at most.
    std::size_t times;
  };
  simulated_members counted{paths_on(server, 128, 128), board_kind::counted};
  simulated_members by_domain{paths_on(server, 128, 128), board_kind::by_domain};
  for (example each : {example{operation::barrier, 0, 0},
                       {operation::all_reduce, 1, 3},
                       {operation::all_reduce, 8192, 3},
                       {operation::reduce, 8192, 2},
                       {operation::broadcast, 8192, 1},
                       {operation::all_gather, 64, 128}}) {
    std::size_t before = counted.crossings_of(each.what, each.count);
    std::size_t after = by_domain.crossings_of(each.what, each.count);
    MESSAGE(std::string{call_name(each.what, extent::fixed)}, " of ", each.count * sizeof(word),
            " B: ", before, " lines cross on one board, ", after, " by domain");
    std::size_t lines = (each.count + 7) / 8;
    CHECK(after <= domains * (each.times * lines * 5 / 4 + 24));
    CHECK(2 * after < before);
  }
}

TEST_CASE("a reduction through uneven domains folds in rank order") {
  std::vector<domain_path> paths = paths_on(server, 43, 43);
  paths.front() = {0, 0, 40};
  simulated_members members{paths, board_kind::by_domain};
  for (operation what : {operation::all_reduce, operation::reduce}) {
    for (std::size_t count : {1, 512, 513, 5000}) {
      members.prepare(what, count);
      REQUIRE(std::ranges::count(members.run(), "complete") == 43);
      std::vector<word> expected(count);
      for (int rank = 0; rank < 43; ++rank)
        for (std::size_t index = 0; index < count; ++index)
          expected[index] = chain(expected[index], simulated_members::input(rank, index));
      for (int rank = 0; rank < 43; ++rank)
        if (what == operation::all_reduce || rank == 1)
          CHECK(std::equal(expected.begin(), expected.end(), members.output(rank)));
    }
  }
}

TEST_CASE("a member that is out of step in any domain stops all, before a buffer is written") {
  for (int odd : {0, 13, 127}) {
    simulated_members members{paths_on(server, 128, 128), board_kind::by_domain};
    members.prepare(operation::all_reduce, 1);
    if (odd == 13)
      members.call_of(odd).balance = 1;
    else
      members.call_of(odd).fingerprint = 99;
    CHECK(std::ranges::count(members.run(), "disagreed") == 128);
    for (int rank = 0; rank < 128; ++rank)
      CHECK(*members.output(rank) == simulated_members::input(rank, 0));
  }
}

TEST_CASE("an operator that throws in any domain leaves nobody waiting, or with a result") {
  for (int spoiler : {1, 20, 31}) {
    simulated_members members{paths_on(server, 32, 32), board_kind::by_domain};
    members.prepare(operation::all_reduce, 20'000);
    members.output(spoiler)[7000] = 0;
    std::vector<std::string> endings = members.run();
    CHECK(std::ranges::count(endings, "threw") == 1);
    CHECK(std::ranges::count(endings, "disagreed") == 31);
  }
}

} // namespace
