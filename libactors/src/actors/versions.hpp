#pragma once

// What differs between CAF 0.17 and 1.x inside the library.

#include "actors/messages.hpp"

#include <caf/actor_system_config.hpp>
#include <caf/send.hpp>

#if ACTORS_CAF_1
#include <caf/anon_mail.hpp>
#include <caf/init_global_meta_objects.hpp>
#else
#include <caf/detail/private_thread.hpp>
#endif

namespace actors::detail {

#if ACTORS_CAF_1

template <class Handle, class... Parts>
void send_message(const Handle& to, Parts... parts) {
  caf::anon_mail(std::move(parts)...).send(to);
}

/// Has `self` call `on_down(address, reason)` when `other` has ended. All calls must give the same
/// function.
template <class Self, class Handle, class OnDown>
void monitor_actor(Self* self, const Handle& other, const OnDown& on_down) {
  self->monitor(other, [on_down, address = other.address()](const caf::error& reason) {
    on_down(address, reason);
  });
}

/// An actor that can be spawned as `detached` even if its thread may fail to start.
template <class Actor>
using detachable = Actor;

/// The same, for one whose handles clients have.
template <class Actor>
using shared_detachable = Actor;

inline void register_types(caf::actor_system_config& /*config*/) {
  static std::once_flag once;
  std::call_once(once, [] {
    caf::core::init_global_meta_objects();
    caf::init_global_meta_objects<caf::id_block::actors>();
    caf::init_global_meta_objects<caf::id_block::actors_for_clients>();
  });
}

inline caf::error make_caf_error(service_error code, caf::message context) {
  return {code, std::move(context)};
}

inline bool is_service_error(const caf::error& error) {
  return error && error.category() == caf::type_id_v<service_error>;
}

#else

template <class Handle, class... Parts>
void send_message(const Handle& to, Parts... parts) {
  caf::anon_send(to, std::move(parts)...);
}

template <class Self, class Handle, class OnDown>
void monitor_actor(Self* self, const Handle& other, const OnDown& on_down) {
  self->set_down_handler(
      [on_down](const caf::down_msg& message) { on_down(message.source, message.reason); });
  self->monitor(other);
}

// CAF has counted the thread and given it a reference by the time that it fails to start. Its
// system would then wait for both for ever.
template <class Actor>
class detachable : public Actor {
public:
  using Actor::Actor;

  void launch(caf::execution_unit* unit, bool is_lazy, bool is_hidden) override {
    try {
      Actor::launch(unit, is_lazy, is_hidden);
    } catch (...) {
      this->unsetf(caf::abstract_actor::is_detached_flag);
      if (this->private_thread_ != nullptr) {
        delete std::exchange(this->private_thread_, nullptr);
        this->home_system().dec_detached_threads();
        intrusive_ptr_release(this->ctrl());
      }
      throw;
    }
  }
};

// CAF's system waits for a detached actor's thread, and that for the last handle. CAF's network
// broker can keep one in an unread message until after that wait, so the thread ends with the
// actor.
template <class Actor>
class shared_detachable : public detachable<Actor> {
public:
  using detachable<Actor>::detachable;

  bool cleanup(caf::error&& reason, caf::execution_unit* unit) override {
    bool is_first = Actor::cleanup(std::move(reason), unit);
    this->unsetf(caf::abstract_actor::is_detached_flag);
    if (auto* thread = std::exchange(this->private_thread_, nullptr))
      thread->notify_self_destroyed();
    return is_first;
  }
};

inline void register_types(caf::actor_system_config& config) {
  config.add_message_type<service_restart>("actors::service_restart");
  config.add_error_category(caf::atom("actors"), [](std::uint8_t /*code*/,
                                                    caf::atom_value /*category*/,
                                                    const caf::message& context) {
    return context.match_elements<std::string, std::string>() ? context.get_as<std::string>(0) : "";
  });
}

inline caf::error make_caf_error(service_error code, caf::message context) {
  return {static_cast<std::uint8_t>(code), caf::atom("actors"), std::move(context)};
}

inline bool is_service_error(const caf::error& error) {
  return error && error.category() == caf::atom("actors");
}

#endif

} // namespace actors::detail
