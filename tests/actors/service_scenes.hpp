#pragma once

// A service that does what a test tells it in words, so that it can span processes.

#include "actors/clients.hpp"

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>

#include <csignal>
#include <latch>
#include <mutex>

namespace scenes {

/// To all ranks. The reply is their answers in rank order, with spaces between.
struct command {
  std::string verb;
  int number = 0;
};

/// To one rank.
struct letter {
  std::string verb;
  int number = 0;
};

/// To one rank, with no reply: adds an entry to its log.
struct mark {
  int number = 0;
};

/// To all ranks. Each answers with what follows the first `rank` bytes.
struct parcel {
  std::string bytes;
};

/// The service does not list it.
struct stray {};

} // namespace scenes

#if ACTORS_CAF_1
#include <caf/init_global_meta_objects.hpp>

CAF_BEGIN_TYPE_ID_BLOCK(scenes, caf::first_custom_type_id)
CAF_ADD_TYPE_ID(scenes, (scenes::command))
CAF_ADD_TYPE_ID(scenes, (scenes::letter))
CAF_ADD_TYPE_ID(scenes, (scenes::mark))
CAF_ADD_TYPE_ID(scenes, (scenes::parcel))
CAF_ADD_TYPE_ID(scenes, (std::vector<std::string>))
CAF_END_TYPE_ID_BLOCK(scenes)
#endif

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(scenes::command)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(scenes::letter)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(scenes::mark)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(scenes::parcel)

namespace scenes {

using actors::rank_context;

/// What a process's ranks share with its test.
struct stage {
  /// A rank has begun "hold" or "wait".
  std::atomic_flag has_begun;
  /// Lets "hold" and "stick" go on.
  std::latch lifted{1};
  /// It doubles a number. It never answers 0, and refuses a negative one.
  caf::actor doubler;

  void begin() {
    has_begun.test_and_set();
    has_begun.notify_all();
  }
};

struct logbook {
  explicit logbook(stage* shared) : props(shared) {}

  actors::task<std::string> handle(rank_context& self, command given) {
    actors::communicator& world = self.world();
    bool is_meant = world.rank() == given.number;
    if (given.verb == "add") {
      std::string label = std::to_string(given.number);
      co_await world.async().barrier(label);
      log.push_back(given.number);
      co_return label;
    }
    if (given.verb == "hold") {
      props->begin();
      props->lifted.wait();
      co_await world.async().barrier();
      if (is_meant)
        std::raise(SIGKILL);
      co_await world.async().barrier();
    }
    if (given.verb == "desert" && is_meant)
      throw std::runtime_error{"the others are waiting"};
    if (given.verb == "ask" || given.verb == "wait" || given.verb == "desert")
      co_return co_await ask_doubler(self, given);
    if (given.verb == "pass")
      actors::send_to_rank<logbook>(self, (world.rank() + 1) % world.size(), mark{world.rank()});
    if (given.verb == "stick" && is_meant)
      props->lifted.wait();
    if (given.verb == "empty")
      co_return "";
    if (given.verb == "throw" && is_meant)
      throw std::runtime_error{"a bad command"};
    if (given.verb == "refuse" && is_meant)
      throw actors::refusal{"not here"};
    co_return given.verb == "rank" ? std::to_string(world.rank()) : std::to_string(log.size());
  }

  static actors::task<std::string> handle(rank_context& self, parcel given) {
    co_return given.bytes.substr(static_cast<std::size_t>(self.world().rank()));
  }

  actors::task<std::string> ask_doubler(rank_context& self, command given) const {
    props->begin();
    caf::timespan limit = std::chrono::hours{1};
    if (given.verb == "ask" && given.number == 0)
      limit = std::chrono::milliseconds{20};
    caf::expected<int> doubled =
        co_await actors::ask_actor<int>(self, props->doubler, limit, given.number);
    if (!doubled)
      co_return doubled.error() == caf::sec::request_timeout ? "late" : "error";
    int total = co_await self.world().async().all_reduce_value(*doubled, actors::sum);
    co_return std::to_string(total);
  }

  actors::forwardable<std::string> receive(rank_context& self, const letter& given) {
    int own = self.world().rank();
    int next = (own + 1) % self.world().size();
    if (given.verb == "find" && own != given.number)
      return actors::forward_to_rank<logbook>(self, next, given);
    if (given.verb == "circle")
      return actors::forward_to_rank<logbook>(self, own, given);
    if (given.verb == "pass")
      actors::send_to_rank<logbook>(self, given.number, mark{own});
    if (given.verb == "stray")
      actors::send_to_rank<logbook>(self, own, stray{});
    if (given.verb == "call")
      self.world().barrier();
    if (given.verb == "throw")
      throw std::runtime_error{"a bad letter"};
    if (given.verb == "stick")
      props->lifted.wait();
    if (given.verb == "signal")
      std::raise(given.number);
    if (given.verb != "log")
      return "rank " + std::to_string(own) + " of " + std::to_string(self.world().size());
    std::string all;
    for (int each : log)
      all += std::to_string(each) + ";";
    return all;
  }

  void receive(mark given) { log.push_back(given.number); }
  static void receive(stray /*given*/) {}

  stage* props;
  std::vector<int> log;
};

inline constexpr auto with_space = [](const std::string& so_far, const std::string& next) {
  if (next.empty())
    throw std::runtime_error{"an empty answer"};
  return so_far + " " + next;
};

using log_service =
    actors::service<logbook, actors::reduced<command, with_space>, actors::gathered<parcel>,
                    actors::to_rank<letter>, actors::to_rank<mark>>;

inline int variable(const char* name, int otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoi(text) : otherwise;
}

/// One process's part in a scene. The service has 4 ranks: all here, or 1, 2 and 1 in the three
/// processes of a launcher.
struct player {
  static caf::actor_system_config& configured(caf::actor_system_config& config, int workers) {
    actors::configure(config);
#if ACTORS_CAF_1
    caf::init_global_meta_objects<caf::id_block::scenes>();
    return config.set("caf.scheduler.max-threads", workers);
#else
    return config.set("scheduler.max-threads", workers);
#endif
  }

  static caf::behavior double_numbers(caf::event_based_actor* self, int factor) {
    auto unanswered = std::make_shared<std::vector<caf::response_promise>>();
    return {[=](int number) {
      caf::response_promise reply = self->make_response_promise();
      if (number == 0)
        unanswered->push_back(reply);
      else if (number < 0)
        reply.deliver(caf::make_error(caf::sec::invalid_argument));
      else
        reply.deliver(factor * number);
    }};
  }

  explicit player(actors::service_options options = {}, int workers = 1)
      : system(configured(config, workers)),
        service(system, completed(std::move(options)), &props) {
    props.doubler = system.spawn(double_numbers, 2);
    actors::watch_restarts(service.group(), listener);
  }

  player(const player&) = delete;
  player& operator=(const player&) = delete;

  // Other processes may still be asking, so the doubler has to last as long as the service.
  ~player() {
    service.group()->attach_functor([doubler = props.doubler] {
      caf::anon_send_exit(doubler, caf::exit_reason::user_shutdown);
    });
  }

  actors::service_options completed(actors::service_options options) {
    options.job.ranks = options.job.ranks.value_or(processes == 1 ? 4 : process == 1 ? 2 : 1);
    options.job.log = [this](actors::log_level /*level*/, std::string_view message) {
      std::scoped_lock lock{mutex};
      warnings += message;
    };
    return options;
  }

  auto send_all(const std::string& verb, int number = 0) {
    return support::send<std::string>(system, service.group(), command{verb, number});
  }

  auto send_one(int rank, const std::string& verb, int number = 0) {
    return support::send<std::string>(system, service.rank(rank), letter{verb, number});
  }

  std::string all(const std::string& verb, int number = 0) {
    return support::value_of(send_all(verb, number)());
  }

  std::string one(int rank, const std::string& verb, int number = 0) {
    return support::value_of(send_one(rank, verb, number)());
  }

  /// In the last process, it returns when all have called it.
  void check_in() {
    all("add");
    while (is_last && std::stoi(all("count")) < processes) {
    }
  }

  /// Returns when the leader has all that this process has sent to the group. It must be busy.
  void await_queue() {
    auto reply = support::ask<std::string>(system, service.group(), command{}, caf::timespan{1});
    CHECK(support::failure_of(reply).code == actors::service_error::deadline_passed);
  }

  actors::service_restart next_restart() const {
    actors::service_restart told;
    listener->receive([&](const actors::service_restart& news) { told = news; });
    return told;
  }

  actors::service_failure await_end() {
    caf::scoped_actor watcher{system};
    watcher->monitor(service.group());
    actors::service_failure cause;
    watcher->receive([&](caf::down_msg& down) { cause = actors::failure_in(down.reason).value(); });
    return cause;
  }

  std::string warned() {
    std::scoped_lock lock{mutex};
    return warnings;
  }

  int process = variable("ACTORS_PROCESS", 0);
  int processes = variable("ACTORS_PROCESSES", 1);
  bool is_last = process == processes - 1;
  std::mutex mutex;
  std::string warnings;
  stage props;
  caf::actor_system_config config;
  caf::actor_system system;
  caf::scoped_actor listener{system};
  log_service service;
};

} // namespace scenes
