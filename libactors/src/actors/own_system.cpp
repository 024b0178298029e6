#include "actors/own_system.hpp"

#include "actors/versions.hpp"

#include <caf/actor_system.hpp>
#include <caf/io/middleman.hpp>
#include <caf/logger.hpp>

#if !ACTORS_CAF_1
#include "actors/worker_pool.hpp"

#include <caf/io/network/multiplexer.hpp>
#include <caf/thread_hook.hpp>

#include <future>
#endif

namespace actors::detail {

#if ACTORS_CAF_1

struct own_system::parts {
  parts(int workers, std::size_t /*stack_bytes*/, internal_failure* socket_failure)
      : system(configured(workers, socket_failure != nullptr)) {}

  caf::actor_system_config& configured(int workers, bool has_sockets) {
    register_types(config);
    config.set("caf.scheduler.policy", "sharing");
    config.set("caf.scheduler.max-threads", std::max(workers, 1));
    if (has_sockets) {
      static std::once_flag once;
      std::call_once(once, caf::io::middleman::init_global_meta_objects);
      // It knows the middleman's options only once that is loaded.
      config.load<caf::io::middleman>().set("caf.middleman.workers", 0);
    }
    return config;
  }

  caf::actor_system_config config;
  caf::actor_system system;
};

#else

namespace {

/// A detached actor's thread enters itself in a table of the logger, where nothing would catch a
/// lack of memory. This does it first.
class logger_entry final : public caf::thread_hook {
  void init(caf::actor_system& system) override { system_ = &system; }
  void thread_started() override {
    until_allocated([this] { system_->logger().thread_local_aid(0); });
  }
  void thread_terminates() override {}

  caf::actor_system* system_ = nullptr;
};

} // namespace

struct own_system::parts {
  parts(int workers, std::size_t stack_bytes, internal_failure* socket_failure)
      : system(configured(socket_failure != nullptr)) {
    static_cast<worker_pool&>(system.scheduler()).add_workers(workers, stack_bytes);
    if (socket_failure != nullptr)
      start_socket_loop(*socket_failure);
  }

  parts(const parts&) = delete;
  parts& operator=(const parts&) = delete;

  // The system's destructor polls the sockets itself.
  ~parts() {
    if (!socket_loop.joinable())
      return;
    system.await_all_actors_done();
    until_allocated([this] { sockets().post([this] { has_socket_loop_ended = true; }); });
    socket_loop.join();
    sockets().thread_id(std::this_thread::get_id());
  }

  caf::actor_system_config& configured(bool has_sockets) {
    register_types(config);
    config.set("logger.verbosity", caf::atom("quiet"));
    config.add_thread_hook<logger_entry>();
    config.module_factories.emplace_back(
        [](caf::actor_system& owner) { return new worker_pool{owner}; });
    if (has_sockets)
      config.load<caf::io::middleman>()
          .set("middleman.workers", 0)
          .set("middleman.manual-multiplexing", true)
          .set("middleman.attach-utility-actors", true);
    return config;
  }

  caf::io::network::multiplexer& sockets() { return system.middleman().backend(); }

  void start_socket_loop(internal_failure& failure) {
    std::promise<void> started;
    std::future<void> has_started = started.get_future();
    socket_loop = std::thread{[this, &failure, started = std::move(started)]() mutable {
      sockets().thread_id(std::this_thread::get_id());
      started.set_value();
      while (!has_socket_loop_ended)
        failure.guard(internal_failure::whole_process, "the broker",
                      [this] { sockets().run_once(); });
    }};
    has_started.wait();
  }

  caf::actor_system_config config;
  caf::actor_system system;
  std::thread socket_loop;
  /// It belongs to that thread.
  bool has_socket_loop_ended = false;
};

#endif

own_system::own_system(int workers, std::size_t stack_bytes)
    : parts_(std::make_unique<parts>(workers, stack_bytes, nullptr)) {}
own_system::own_system(internal_failure& failure)
    : parts_(std::make_unique<parts>(0, 0, &failure)) {}
own_system::~own_system() = default;

caf::actor_system& own_system::get() {
  return parts_->system;
}

void own_system::leave_thread() {
  CAF_SET_LOGGER_SYS(nullptr);
}

} // namespace actors::detail
