// Services in one process. One file, because CAF's headers are slow to compile.

#include "actors/clients.hpp"
#include "support/program.hpp"

#include <actors/caf.hpp>

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/io/middleman.hpp>
#include <caf/scoped_actor.hpp>

#include <filesystem>
#include <future>
#include <latch>
#include <thread>

namespace services {

/// Adds to every rank's total, and replies with the sum of the totals. It is a built-in type, so it
/// can come from another process.
using add = std::int32_t;

/// Runs the test's own code on every rank; the reply is their results.
struct script {
  std::function<actors::task<int>(actors::rank_context&)> run;
};

struct peek {};

struct note {
  int amount = 0;
};

/// Runs the test's own code in one rank's `receive`.
struct chore {
  std::function<void()> run;
};

/// CAF can print it, but would save none of it.
class local_only {
  template <class Inspector>
  friend auto inspect(Inspector& inspector, local_only& it) {
    return inspector(it.name_);
  }

  std::string name_;
};

} // namespace services

#if ACTORS_CAF_1
#include <caf/init_global_meta_objects.hpp>

CAF_BEGIN_TYPE_ID_BLOCK(services, caf::first_custom_type_id)
CAF_ADD_TYPE_ID(services, (services::script))
CAF_ADD_TYPE_ID(services, (services::peek))
CAF_ADD_TYPE_ID(services, (services::note))
CAF_ADD_TYPE_ID(services, (services::chore))
CAF_ADD_TYPE_ID(services, (std::vector<int>))
CAF_END_TYPE_ID_BLOCK(services)
#endif

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(services::script)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(services::peek)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(services::note)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(services::chore)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(services::local_only)

static_assert(!actors::structured<services::local_only>);

namespace services {
namespace {

using namespace support;
using actors::rank_context;
using actors::service_error;

constexpr add fatal = 666;

struct tally {
  explicit tally(int start) : total(start) {}

  actors::task<int> handle(rank_context& self, add amount) {
    if (amount == fatal && self.world().rank() == 1)
      throw std::runtime_error{"rank 1 cannot go on"};
    co_await actors::refuse_unless(self.world(), amount >= 0 || self.world().rank() != 2,
                                   "negative");
    std::string label = std::to_string(amount);
    total += co_await self.world().async().broadcast_value(amount, 0, label);
    co_return total;
  }

  static actors::task<int> handle(rank_context& self, script given) {
    co_return co_await given.run(self);
  }

  int receive(peek /*request*/) const { return total; }

  void receive(note message) {
    total += message.amount;
    if (message.amount == fatal)
      throw std::runtime_error{"a bad note"};
  }

  static int receive(const chore& given) {
    given.run();
    return 0;
  }

  int total;
};

using tally_service =
    actors::service<tally, actors::reduced<add, actors::sum>, actors::gathered<script>,
                    actors::to_rank<peek>, actors::to_rank<note>, actors::to_rank<chore>>;

/// An application with one worker, so that a handler that blocked it would hang the test.
struct application {
  static caf::actor_system_config& configured(caf::actor_system_config& config, int workers) {
    actors::configure(config);
#if ACTORS_CAF_1
    caf::io::middleman::init_global_meta_objects();
    caf::init_global_meta_objects<caf::id_block::services>();
    config.set("caf.scheduler.max-threads", workers);
#else
    config.set("scheduler.max-threads", workers);
#endif
    return config.load<caf::io::middleman>();
  }

  explicit application(int workers = 1) : system(configured(config, workers)) {}

  tally_service serve(int restarts = 0, std::size_t queue_limit = 100) {
    return {system, {.job = job_of(3), .queue_limit = queue_limit, .restarts = restarts}, 10};
  }

  /// A service that warns after a tenth of a second, and gives up soon after.
  tally_service serve_impatiently(int ranks, int restarts = 0) {
    actors::options job = job_of(ranks);
    job.warn_after = std::chrono::milliseconds{100};
    job.timeout = std::chrono::milliseconds{700};
    job.log = [this](actors::log_level /*level*/, std::string_view message) {
      if (!has_warned.test_and_set())
        warned.set_value(std::string{message});
    };
    return {system, {.job = job, .restarts = restarts}, 10};
  }

  std::atomic_flag has_warned;
  std::promise<std::string> warned;
  caf::actor_system_config config;
  caf::actor_system system;
};

/// A request that keeps rank 0, and one worker, until it is let go.
struct blockade {
  script request() {
    return {[this](rank_context& self) -> actors::task<int> {
      if (self.world().rank() == 0) {
        entered.count_down();
        lifted.wait();
      }
      co_await self.world().async().barrier();
      co_return 0;
    }};
  }

  std::latch entered{1};
  std::latch lifted{1};
};

TEST_CASE("replies come back reduced or gathered, and each rank can be asked alone") {
  application app;
  tally_service service = app.serve();
  CHECK(value_of(ask(app.system, service.rank(2), peek{})) == 10);
  CHECK(value_of(ask(app.system, service.group(), add{5})) == 45);
  script own_rank{[](rank_context& self) -> actors::task<int> { co_return self.world().rank(); }};
  CHECK(value_of(ask<ranks>(app.system, service.group(), own_rank)) == ranks{0, 1, 2});
  CHECK(value_of(ask(app.system, service.rank(0), peek{})) == 15);
}

TEST_CASE("clients that send at once cannot put the ranks out of step") {
  application app{3};
  tally_service service = app.serve();
  {
    std::array<std::jthread, 4> clients;
    for (std::jthread& each : clients) {
      each = std::jthread{[&] {
        for (add amount = 1; amount <= 50; ++amount)
          CHECK(static_cast<bool>(ask(app.system, service.group(), amount)));
      }};
    }
  }
  CHECK(value_of(ask(app.system, service.rank(1), peek{})) == 10 + 4 * 1275);
}

TEST_CASE("a refusal answers one request and leaves the state as it was") {
  application app;
  tally_service service = app.serve();
  CHECK(value_of(ask(app.system, service.group(), add{1})) == 33);
  actors::service_failure failure = failure_of(ask(app.system, service.group(), add{-1}));
  CHECK(failure.code == service_error::refused);
  CHECK(failure.message == "negative");
  CHECK(value_of(ask(app.system, service.group(), add{1})) == 36);
}

TEST_CASE("a message between ranks arrives before the next request") {
  application app;
  tally_service service = app.serve();
  script pass_on{[](rank_context& self) -> actors::task<int> {
    actors::send_to_rank<tally>(self, (self.world().rank() + 1) % 3, note{1});
    co_await self.world().async().barrier();
    co_return self.state<tally>().total;
  }};
  for (int round = 0; round < 20; ++round)
    CHECK(value_of(ask<ranks>(app.system, service.group(), pass_on)) == ranks(3, 10 + round));
}

TEST_CASE("a full queue and a passed deadline are errors, and such requests are not run") {
  application app{2};
  tally_service service = app.serve(0, 1);
  blockade block;
  auto blocked = send<ranks>(app.system, service.group(), block.request());
  block.entered.wait();
  caf::timespan brief = std::chrono::milliseconds{5};
  CHECK(failure_of(ask(app.system, service.group(), add{100}, brief)).code ==
        service_error::deadline_passed);
  auto queued =
      send<int>(app.system, service.group(), add{1}, caf::timespan{std::chrono::hours{1}});
  CHECK(failure_of(ask(app.system, service.group(), add{100})).code == service_error::queue_full);
  block.lifted.count_down();
  CHECK(value_of(blocked()) == ranks(3, 0));
  CHECK(value_of(queued()) == 33);
}

TEST_CASE("a verdict restarts the ranks within the limit, and then ends the service") {
  application app{2};
  tally_service service = app.serve(2);
  caf::scoped_actor watcher{app.system};
  watcher->monitor(service.rank(2));

  CHECK(value_of(ask(app.system, service.group(), add{5})) == 45);
  actors::service_failure failure = failure_of(ask(app.system, service.group(), fatal));
  CHECK(failure.code == service_error::verdict);
  CHECK(text(failure.message) == holds("rank 1 cannot go on"));
  CHECK(actors::explain(failure.json).starts_with("rank 1 failed"));
  CHECK(value_of(ask(app.system, service.rank(0), peek{})) == 10);

  watcher->request(service.rank(2), caf::infinite, note{fatal})
      .receive([] { FAIL("the note was taken"); },
               [](caf::error& error) {
                 CHECK(text(actors::failure_in(error)->message) == holds("a bad note"));
               });

  blockade block;
  auto blocked = send<ranks>(app.system, service.group(), block.request());
  block.entered.wait();
  auto last_straw = send<int>(app.system, service.group(), fatal);
  auto behind_it = send<int>(app.system, service.group(), add{1});
  // The front takes its messages in order, so both are in the queue once this one is answered.
  ask(app.system, service.group(), add{1}, caf::timespan{1});
  block.lifted.count_down();
  CHECK(value_of(blocked()) == ranks(3, 0));
  CHECK(failure_of(last_straw()).code == service_error::verdict);
  CHECK(failure_of(behind_it()).code == service_error::verdict);
  watcher->receive([](caf::down_msg& down) {
    CHECK(actors::failure_in(down.reason)->code == service_error::verdict);
  });
}

TEST_CASE("what failed ranks sent, and their further failures, do not reach their successors") {
  application app{2};
  tally_service service = app.serve(1);
  script poison{[](rank_context& self) -> actors::task<int> {
    actors::send_to_rank<tally>(self, 0, note{fatal});
    co_return 0;
  }};
  CHECK(value_of(ask<ranks>(app.system, service.group(), poison)) == ranks(3, 0));
  // The three notes together cost the one restart.
  CHECK(value_of(ask(app.system, service.group(), add{1})) == 33);
}

TEST_CASE("nothing runs on the state that a failed message has left") {
  for (int round = 0; round < 20; ++round) {
    std::latch lifted{1};
    application app{3};
    tally_service service = app.serve();
    script poison{[&](rank_context& self) -> actors::task<int> {
      if (self.world().rank() == 0) {
        actors::send_to_rank<tally>(self, 1, note{fatal});
        lifted.wait();
      }
      co_return 0;
    }};
    auto poisoning = send<ranks>(app.system, service.group(), poison);
    auto queued = send<int>(app.system, service.group(), add{1});
    ask(app.system, service.group(), add{1}, caf::timespan{1});
    lifted.count_down();
    CHECK(value_of(poisoning()) == ranks(3, 0));
    CHECK(text(failure_of(queued()).message) == holds("a bad note"));
  }
}

TEST_CASE("a message behind one that threw is left for the new ranks") {
  std::latch entered{1};
  std::latch lifted{1};
  application app{2};
  tally_service service = app.serve(1);
  auto first = send<int>(app.system, service.rank(1), chore{[&] {
                           entered.count_down();
                           lifted.wait();
                         }});
  entered.wait();
  caf::anon_send(service.rank(1), note{fatal});
  auto behind_it = send<int>(app.system, service.rank(1), peek{});
  CHECK(value_of(ask(app.system, service.rank(2), peek{})) == 10);
  lifted.count_down();
  CHECK(value_of(first()) == 0);
  CHECK(value_of(behind_it()) == 10);
}

TEST_CASE("a failure names the request, and no call of an earlier one") {
  application app;
  tally_service service = app.serve();
  CHECK(value_of(ask(app.system, service.group(), add{5})) == 45);
  std::string report = failure_of(ask(app.system, service.group(), fatal)).message;
  CHECK(text(report) == holds("while handling the request int"));
  CHECK(report.find("last call") == std::string::npos);
}

/// A request in which one rank is stuck until it is let go.
struct snag {
  script request(int rank, bool has_barrier) {
    return {[this, rank, has_barrier](rank_context& self) -> actors::task<int> {
      if (self.world().rank() == rank)
        lifted.wait();
      if (has_barrier)
        co_await self.world().async().barrier();
      co_return 0;
    }};
  }

  std::latch lifted{1};
};

TEST_CASE("a handler that never returns is warned of, and its verdict reaches every client") {
  for (auto [size, has_barrier] : {std::pair{2, false}, {2, true}, {1, false}}) {
    int last = size - 1;
    snag stuck;
    application app{3};
    tally_service service = app.serve_impatiently(size);
    auto waiting = send<ranks>(app.system, service.group(), stuck.request(last, has_barrier));
    auto queued = send<int>(app.system, service.group(), add{1});
    std::string name = "rank " + std::to_string(last);
    CHECK(app.warned.get_future().get().starts_with(name + " has kept others waiting"));
    auto for_one_rank = send<int>(app.system, service.rank(0), peek{});

    actors::service_failure failure = failure_of(waiting());
    CHECK(failure.message.starts_with(name + " did not"));
    CHECK(text(failure.message) == holds("the request services::script"));
    CHECK(text(failure.json) == holds("timeout"));
    CHECK(failure_of(queued()).message == failure.message);
    CHECK_FALSE(static_cast<bool>(for_one_rank()));
    CHECK(text(actors::job_status(getpid())) == holds(name + "  handling services::script"));
    stuck.lifted.count_down();
  }
}

TEST_CASE("a handler that holds the only worker is named alone, and its client is answered") {
  snag stuck;
  application app{1};
  tally_service service = app.serve_impatiently(2);
  std::string report =
      failure_of(ask<ranks>(app.system, service.group(), stuck.request(0, false))).message;
  CHECK(report.starts_with("rank 0 did not finish the request services::script"));
  stuck.lifted.count_down();
}

TEST_CASE("a receive that holds the only worker is named alone, also behind a slow one") {
  snag stuck;
  application app{1};
  tally_service service = app.serve_impatiently(2);
  script send_chores{[&](rank_context& self) -> actors::task<int> {
    if (self.world().rank() == 0) {
      actors::send_to_rank<tally>(self, 0, chore{[] { outlast(std::chrono::milliseconds{300}); }});
      actors::send_to_rank<tally>(self, 0, chore{[&] { stuck.lifted.wait(); }});
    }
    co_return 0;
  }};
  CHECK(value_of(ask<ranks>(app.system, service.group(), send_chores)) == ranks{0, 0});
  std::string report = failure_of(ask(app.system, service.group(), add{1})).message;
  CHECK(report.starts_with("rank 0 did not finish the request services::chore"));
  stuck.lifted.count_down();
}

TEST_CASE("the sender of a message that holds the only worker is answered") {
  snag stuck;
  application app{1};
  tally_service service = app.serve_impatiently(1);
  chore endless{[&] { stuck.lifted.wait(); }};
  CHECK(failure_of(ask(app.system, service.rank(0), endless))
            .message.starts_with("rank 0 did not finish"));
  stuck.lifted.count_down();
}

TEST_CASE("ranks that end while their successors hold every worker do not hold up a verdict") {
  snag first;
  std::latch entered{1};
  std::latch lifted{1};
  application app{2};
  tally_service service = app.serve_impatiently(2, 1);
  CHECK(failure_of(ask<ranks>(app.system, service.group(), first.request(1, false))).code ==
        service_error::verdict);
  std::atomic_flag has_entered;
  script stuck_on_all{[&](rank_context& /*self*/) -> actors::task<int> {
    if (!has_entered.test_and_set())
      entered.count_down();
    lifted.wait();
    co_return 0;
  }};
  auto waiting = send<ranks>(app.system, service.group(), stuck_on_all);
  entered.wait();
  first.lifted.count_down();
  CHECK(text(failure_of(waiting()).message) == holds("did not finish"));
  lifted.count_down();
}

TEST_CASE("new ranks take over from a stuck handler or a stuck receive") {
  snag stuck;
  application app{4};
  tally_service service = app.serve_impatiently(2, 2);
  auto waiting = send<ranks>(app.system, service.group(), stuck.request(1, false));
  auto queued = send<int>(app.system, service.group(), add{1});
  CHECK(failure_of(waiting()).message.starts_with("rank 1 did not finish"));
  CHECK(value_of(queued()) == 22);

  std::string report =
      failure_of(ask(app.system, service.rank(0), chore{[&] { stuck.lifted.wait(); }})).message;
  CHECK(report.starts_with("rank 0 did not finish the request services::chore"));
  CHECK(value_of(ask(app.system, service.group(), add{2})) == 24);
  stuck.lifted.count_down();
}

TEST_CASE("a long request is not late while it makes calls or has declared a phase, nor is an idle "
          "service") {
  application app{3};
  tally_service service = app.serve_impatiently(2);
  constexpr std::chrono::milliseconds longer{900};
  script busy{[&](rank_context& self) -> actors::task<int> {
    auto end = std::chrono::steady_clock::now() + longer;
    while (
        co_await self.world().async().broadcast_value(std::chrono::steady_clock::now() < end, 0)) {
    }
    if (self.world().rank() == 1) {
      actors::phase declared = self.long_phase();
      outlast(longer);
    }
    co_return 1;
  }};
  CHECK(value_of(ask<ranks>(app.system, service.group(), busy)) == ranks{1, 1});
  outlast(longer);
  CHECK(value_of(ask(app.system, service.group(), add{1})) == 22);
}

TEST_CASE("a service that is told to exit answers what it has, and ends its ranks") {
  std::latch entered{3};
  application app{2};
  tally_service service = app.serve();
  script endless{[&](rank_context& self) -> actors::task<int> {
    entered.count_down();
    for (;;)
      co_await self.world().async().barrier();
  }};
  auto running = send<ranks>(app.system, service.group(), endless);
  entered.wait();
  auto queued = send<int>(app.system, service.group(), add{1});
  ask(app.system, service.group(), add{1}, caf::timespan{1});
  caf::anon_send_exit(service.rank(1), caf::exit_reason::user_shutdown);
  CHECK(failure_of(running()).code == service_error::stopped);
  CHECK(failure_of(queued()).code == service_error::stopped);
}

TEST_CASE("a service that joins other processes names a type that cannot travel") {
  application app;
  actors::options job;
  job.ticket = {.processes = 2, .broadcast = [](std::string& /*text*/) { FAIL("it has begun"); }};
  CHECK(text(refusal_of([&] { tally_service{app.system, {.job = job}, 10}; })) ==
        holds("services::script cannot travel"));
}

/// Only CAF knows its fields.
class ledger {
public:
  std::string owner;
  std::vector<char> marks;
  std::vector<bool> flags;
  std::u16string title;
  std::vector<ledger> parts;

  ledger() : owner("nobody") {}

  bool operator==(const ledger&) const = default;

#if ACTORS_CAF_1
  template <class Inspector>
  friend bool inspect(Inspector& inspector, ledger& it) {
    return inspector.object(it).fields(
        inspector.field("owner", it.owner), inspector.field("marks", it.marks),
        inspector.field("flags", it.flags), inspector.field("title", it.title),
        inspector.field("parts", it.parts));
  }
#else
  template <class Inspector>
  friend typename Inspector::result_type inspect(Inspector& inspector, ledger& it) {
    return inspector(it.owner, it.marks, it.flags, it.title, it.parts);
  }
#endif
};

ledger sample_ledger() {
  ledger made;
  made.owner = "Ada";
  made.marks = {'a', 'b'};
  made.flags.assign(5000, true);
  made.title = u"accounts";
  made.parts.resize(2);
  return made;
}

TEST_CASE("a type that CAF can inspect travels, also inside other types") {
  run_world(job_of(2), [](actors::communicator& world) {
    using shelf = std::pair<int, std::vector<ledger>>;
    shelf full{7, {sample_ledger(), ledger{}}};
    CHECK((world.broadcast_value(world.rank() == 0 ? full : shelf{}, 0) == full));
  });
}

TEST_CASE("damaged bytes of a type that CAF inspects give a value or an error") {
  ledger small = sample_ledger();
  small.flags.resize(9);
  const std::vector<std::byte> whole = actors::detail::encoding_of(small);
  int refused = 0;
  for (std::size_t at = 0; at < whole.size(); ++at) {
    for (std::size_t run : {1, 4}) {
      std::vector<std::byte> damaged = whole;
      std::fill_n(&damaged[at], std::min(run, whole.size() - at), std::byte{0xff});
      try {
        CHECK(actors::detail::decode<ledger>(damaged).marks.size() <= whole.size());
      } catch (const actors::error&) {
        ++refused;
      }
    }
  }
  CHECK(refused > 10);
}

TEST_CASE("the client of the published service" * doctest::skip()) {
  application app;
  auto port = static_cast<std::uint16_t>(std::stoi(std::getenv("ACTORS_TEST_PORT")));
  auto group = app.system.middleman().remote_actor<tally_service::group_actor>("127.0.0.1", port);
  caf::scoped_actor listener{app.system};
  actors::watch_restarts(value_of(group), listener);
  CHECK(value_of(ask(app.system, *group, add{5})) == 45);
  CHECK(text(failure_of(ask(app.system, *group, fatal)).message) == holds("rank 1 cannot go on"));
  CHECK(value_of(ask(app.system, *group, add{7})) == 51);
  listener->receive([](const actors::service_restart& news) {
    CHECK(news.count == 1);
    CHECK(news.ranks == ranks{0, 1, 2});
    CHECK(text(news.message) == holds("rank 1 cannot go on"));
  });
}

TEST_CASE("a published service is used from another process") {
  application app;
  tally_service service = app.serve(1);
  std::uint16_t port = value_of(app.system.middleman().publish(service.group(), 0, "127.0.0.1"));
  program_result client = run_program({std::filesystem::read_symlink("/proc/self/exe"), "--no-skip",
                                       "--test-case=the client of the published service"},
                                      {"ACTORS_TEST_PORT=" + std::to_string(port)});
  CHECK_MESSAGE(client.status == 0, text(client.out + client.err));
  CHECK(value_of(ask(app.system, service.rank(0), peek{})) == 17);
  caf::anon_send_exit(service.group(), caf::exit_reason::user_shutdown);
}

} // namespace
} // namespace services
