#include "support/jobs.hpp"

#include <deque>
#include <list>
#include <map>
#include <random>
#include <set>
#include <unordered_map>

namespace structured {

struct visit {
  std::int64_t vertex;
  std::string path;

  bool operator==(const visit&) const = default;
};

struct tree {
  std::string name;
  std::vector<tree> children;

  bool operator==(const tree&) const = default;
};

class account {
public:
  account() = default;
  explicit account(std::string owner) : owner_(std::move(owner)), entries_{1, 2} {}

  bool operator==(const account&) const = default;

private:
  friend auto actors_fields(account& self) { return std::tie(self.owner_, self.entries_); }

  std::string owner_;
  std::vector<int> entries_;
};

/// Its bytes could be copied, but it leaves a pointer out.
struct cached {
  int key = 0;
  const int* found = nullptr;

  friend auto actors_fields(cached& self) { return std::tie(self.key); }
};

enum class colour : std::uint8_t { red, green };

struct point {
  float x;
  float y;

  bool operator==(const point&) const = default;
};

struct everything {
  std::optional<visit> maybe;
  std::variant<std::monostate, int, std::string> choice;
  std::array<std::string, 2> names;
  std::tuple<bool, std::pair<colour, point>> mixed;
  std::vector<bool> flags = {true};
  std::set<int> keys;
  std::multimap<int, std::u16string> repeated;
  std::unordered_map<std::string, tree> forest;
  std::deque<std::list<double>> rows;
  account books;

  bool operator==(const everything&) const = default;
};

namespace {

using namespace support;
using actors::detail::decode;
using actors::detail::encoding_of;
using bytes = std::vector<std::byte>;

template <class Field>
struct holding {
  std::string name;
  Field field;
};

struct viewing {
  std::string_view text;
};

struct flagged {
  std::string name;
  unsigned flags : 3;
};

struct savings : account {
  std::string bank;
};

static_assert(actors::structured<holding<point>> && actors::structured<holding<cached>>);
static_assert(!actors::structured<holding<int*>> && !actors::structured<holding<viewing>>);
static_assert(!actors::structured<holding<std::optional<std::span<int>>>>);
static_assert(!actors::structured<holding<std::unique_ptr<int>>>);
static_assert(!actors::structured<holding<const int&>> && !actors::structured<viewing>);
static_assert(!actors::structured<std::optional<cached>>, "a copy would take `found` along");
static_assert(!actors::structured<flagged> && !actors::structured<holding<flagged>>);
static_assert(!actors::structured<savings>, "the function of its base would leave `bank` out");

template <class T>
constexpr std::uint64_t id_of = actors::detail::structured_type_of<T>.id;

static_assert(id_of<point> == actors::detail::type_of<point>.id);
static_assert(id_of<std::list<long>> == id_of<std::list<long long>>);
static_assert(id_of<std::map<int, int>> != id_of<std::multimap<int, int>>);
static_assert(id_of<std::array<std::string, 2>> != id_of<std::array<std::string, 3>>);

visit visit_of(int from, int to = 0) {
  return {100 * from + to, std::string(static_cast<std::size_t>(from) * 3000, 'p')};
}

everything sample() {
  return {.maybe = visit{-1, "a/b"},
          .choice = "chosen",
          .names = {"", "second"},
          .mixed = {true, {colour::green, {1.5F, -2}}},
          .flags = {false, true, false},
          .keys = {3, 1, 2},
          .repeated = {{1, u"one"}, {1, u"uno"}},
          .forest = {{"oak", {"root", {{"left", {{"leaf", {}}}}, {"right", {}}}}}, {"", {}}},
          .rows = {{0.25, 0.5}, {}},
          .books = account{"Ada"}};
}

bytes bytes_from(std::initializer_list<int> numbers) {
  bytes all;
  for (int each : numbers)
    all.push_back(static_cast<std::byte>(each));
  return all;
}

template <class T>
std::string objection_to(const bytes& received) {
  try {
    decode<T>(received);
  } catch (const actors::error& error) {
    return error.what();
  }
  return "none";
}

TEST_CASE("structured values go through every collective on values") {
  run_everywhere({1, 3}, [](actors::communicator& world) {
    int me = world.rank();
    int root = world.size() - 1;
    CHECK((world.broadcast_value(me == root ? sample() : everything{}, root) == sample()));

    std::vector<visit> each;
    std::vector<visit> outgoing;
    std::vector<visit> incoming;
    for (int rank = 0; rank < world.size(); ++rank) {
      each.push_back(visit_of(rank));
      outgoing.push_back(visit_of(me, rank));
      incoming.push_back(visit_of(rank, me));
    }
    std::vector<visit> on_root = me == root ? each : std::vector<visit>{};
    CHECK((world.all_gather_value(visit_of(me)) == each));
    CHECK((world.gather_value(visit_of(me), root) == on_root));
    CHECK((world.scatter_value(on_root, root) == visit_of(me)));
    CHECK((world.exchange(outgoing) == incoming));

    auto gathered = world.async().all_gather_value(visit_of(me));
    auto broadcast = world.async().broadcast_value(visit_of(me), root);
    auto scattered = world.async().scatter_value(on_root, root);
    auto exchanged = world.async().exchange(outgoing);
    CHECK((exchanged.get() == incoming));
    CHECK((scattered.get() == visit_of(me)));
    CHECK((broadcast.get() == visit_of(root)));
    CHECK((gathered.get() == each));

    CHECK(world.exchange(ranks(world.size(), me)).back() == root);
  });
}

TEST_CASE("send_value carries structures, elements and containers") {
  run_everywhere({2}, [](actors::communicator& world) {
    if (world.rank() == 0) {
      world.send_value(visit{1, "b"}, 1);
      actors::request sending = world.async().send_value(visit_of(100), 1, actors::tag{3}, "big");
      world.send_value(2.5, 1);
      world.async().send_value(ranks{4, 5}, 1).wait();
      int local = 0;
      world.send_value(cached{7, &local}, 1);
      sending.wait();
    } else {
      CHECK((world.recv_value<visit>(0) == visit{1, "b"}));
      CHECK(world.recv_value<double>(0) == 2.5);
      ranks two(2);
      world.recv(two, 0);
      CHECK(two == ranks{4, 5});
      auto listed = world.recv_value<cached>(0);
      CHECK(listed.key == 7);
      CHECK(listed.found == nullptr);
      CHECK((world.async().recv_value<visit>(0, actors::tag{3}, "big").get() == visit_of(100)));
    }
    world.send_value(visit{}, actors::no_rank);
    CHECK((world.recv_value<visit>(actors::no_rank) == visit{}));
  });
}

TEST_CASE("ranks whose types differ in structure get a mismatch that spells both") {
  actors::group_error error = verdict_of(job_of(3), [](actors::communicator& world) {
    if (world.rank() == 1)
      world.broadcast_value(std::map<int, visit>{}, 0);
    else
      world.broadcast_value(visit{}, 0);
  });
  CHECK(error.kind() == actors::fault::mismatch);
  CHECK(error.suspects() == ranks{1});
  CHECK(text(error.what()) == holds("broadcast_value(structured::visit{i64, string}, root 0)"));
  CHECK(text(error.what()) == holds("(map<i32, structured::visit{i64, string}>, root 0)"));
  CHECK(text(error.what()) == holds("they differ in: type"));

  error = verdict_of(job_of(2), [](actors::communicator& world) {
    if (world.rank() == 0)
      world.send_value(visit{}, 1);
    else
      world.recv_value<bytes>(0);
  });
  CHECK(error.kind() == actors::fault::mismatch);
  CHECK(text(error.what()) == holds("send_value(structured::visit{i64, string}, to 1)"));
  CHECK(text(actors::explain(error.json())) ==
        holds("send_value(structured::visit{i64, string}, to 1)"));
}

TEST_CASE("an encoding is the parts in order, with lengths of seven bits a byte") {
  using note = std::pair<std::optional<std::uint8_t>, std::string>;
  CHECK((encoding_of(note{9, "ab"}) == bytes_from({1, 9, 2, 'a', 'b'})));
  bytes longer = encoding_of(note{std::nullopt, std::string(300, 'x')});
  longer.resize(4);
  CHECK((longer == bytes_from({0, 0x80 + 300 % 128, 300 / 128, 'x'})));
}

TEST_CASE("bytes that are no value are refused with the reason") {
  CHECK(objection_to<visit>(bytes(3)) ==
        "the bytes received are not one structured::visit{i64, string}: they end too soon");
  CHECK(text(objection_to<visit>(bytes(10))) == holds("some are left over"));
  CHECK(text(objection_to<point>(bytes(7))) == holds("they end too soon"));
  CHECK(text(objection_to<bool>(bytes_from({2}))) == holds("out of range"));
  CHECK(text(objection_to<std::set<char>>(bytes_from({2, 5, 5}))) == holds("a key comes twice"));
  CHECK(text(objection_to<std::string>(bytes(9, std::byte{0xff}))) == holds("out of range"));
  // Each list claims as many children as there are bytes left.
  CHECK(text(objection_to<tree>(bytes_from({0, 6, 0, 4, 0, 2, 0, 0}))) == holds("out of range"));
}

TEST_CASE("a value that nests too deep is refused at both ends") {
  tree chain;
  tree* last = &chain;
  for (int depth = 1; depth < 500; ++depth)
    last = &last->children.emplace_back();
  bytes encoded = encoding_of(chain);
  CHECK((decode<tree>(encoded) == chain));
  last->children.emplace_back();
  CHECK(text(refusal_of([&] { actors::detail::encode(encoded, chain); })) ==
        holds("nests more than 500 deep"));
  CHECK(encoded.size() == 1000);

  bytes endless(1'000'000);
  for (std::size_t at = 1; at < endless.size(); at += 2)
    endless[at] = std::byte{1};
  CHECK(text(objection_to<tree>(endless)) == holds("nest more than 500 deep"));
}

std::size_t allocated = 0;

template <class T>
struct counting_allocator : std::allocator<T> {
  counting_allocator() = default;

  template <class Other>
  explicit counting_allocator(const counting_allocator<Other>& /*other*/) {}

  T* allocate(std::size_t count) {
    allocated += count * sizeof(T);
    return std::allocator<T>::allocate(count);
  }
};

struct counted_tree {
  std::vector<counted_tree, counting_allocator<counted_tree>> children;
};

TEST_CASE("damaged bytes give a value or an error, in memory that their number bounds") {
  std::mt19937 random{13};
  const bytes whole = encoding_of(sample());
  int accepted = 0;
  constexpr int trials = 5000;
  for (int trial = 0; trial < trials; ++trial) {
    bytes damaged = whole;
    for (auto edits = 1 + random() % 3; edits > 0; --edits) {
      auto at = damaged.begin() + static_cast<std::ptrdiff_t>(random() % damaged.size());
      auto noise = static_cast<std::byte>(random() >> (random() % 2 == 0 ? 24U : 30U));
      if (auto how = random() % 4; how == 0)
        damaged.erase(at);
      else if (how == 1)
        damaged.insert(at, noise);
      else
        *at = noise;
    }
    if (objection_to<everything>(damaged) == "none") {
      ++accepted;
      REQUIRE(encoding_of(decode<everything>(damaged)).size() <= damaged.size());
    }

    bytes noise(random() % 200);
    for (std::byte& each : noise)
      each = static_cast<std::byte>(random() % (noise.size() + 1));
    allocated = 0;
    objection_to<counted_tree>(noise);
    REQUIRE(allocated <= noise.size() * sizeof(counted_tree));
  }
  CHECK(accepted > trials / 100);
  CHECK(accepted < trials / 2);
  for (bytes cut = whole; !cut.empty();) {
    cut.pop_back();
    CHECK(objection_to<everything>(cut) != "none");
  }
}

} // namespace
} // namespace structured
