// Messages between two actors of an ordinary CAF system, with its default settings.

#include "messages.hpp"

#include <actors/detail/caf_version.hpp>
#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/io/middleman.hpp>
#include <caf/send.hpp>

#if ACTORS_CAF_1
#include <caf/init_global_meta_objects.hpp>
#endif

#include <future>

#include <unistd.h>

namespace bench {

namespace {

caf::actor_system_config& with_sockets(caf::actor_system_config& config) {
#if ACTORS_CAF_1
  static std::once_flag once;
  std::call_once(once, [] {
    caf::core::init_global_meta_objects();
    caf::io::middleman::init_global_meta_objects();
  });
#endif
  return config.load<caf::io::middleman>();
}

/// An actor that keeps `done` when it has had `count` messages.
caf::behavior act_as_sink(caf::event_based_actor* self, std::int64_t count,
                          std::promise<void>* done) {
  return {[self, done, left = count](std::int64_t /*from*/, std::int64_t /*to*/) mutable {
    if (--left == 0) {
      done->set_value();
      self->quit();
    }
  }};
}

template <class T>
T value_of(caf::expected<T> outcome) {
  if (!outcome)
    throw std::runtime_error{"plain CAF could not connect over the loopback interface"};
  return std::move(*outcome);
}

} // namespace

double time_plain_caf(const actors::communicator& world, std::int64_t count) {
  constexpr const char* loopback = "127.0.0.1";
  std::vector<int> processes = world.all_gather_value(static_cast<int>(getpid()));
  bool is_remote = processes[0] != processes[1];
  if (!is_remote && world.rank() == 1)
    return 0;

  std::promise<void> done;
  caf::actor_system_config config;
  caf::actor_system system{with_sockets(config)};
  bool has_sink = !is_remote || world.rank() == 1;
  caf::actor sink = has_sink ? system.spawn(act_as_sink, count, &done) : caf::actor{};
  if (is_remote) {
    std::uint16_t port = has_sink ? value_of(system.middleman().publish(sink, 0, loopback)) : 0;
    port = world.broadcast_value(port, 1);
    if (!has_sink)
      sink = value_of(system.middleman().remote_actor(loopback, port));
  }

  auto start = std::chrono::steady_clock::now();
  for (std::int64_t each = 0; world.rank() == 0 && each < count; ++each)
    caf::anon_send(sink, each, each);
  if (has_sink &&
      done.get_future().wait_for(std::chrono::minutes{1}) != std::future_status::ready) {
    caf::anon_send_exit(sink, caf::exit_reason::kill);
    throw std::runtime_error{"plain CAF's messages did not all arrive within a minute"};
  }
  if (is_remote)
    world.barrier();
  return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
}

} // namespace bench
