#pragma once

// What differs between CAF 0.17 and 1.x inside the library.

#include "actors/messages.hpp"

#include <caf/actor_system_config.hpp>
#include <caf/send.hpp>

#if ACTORS_CAF_1
#include <caf/anon_mail.hpp>
#include <caf/init_global_meta_objects.hpp>
#endif

namespace actors::detail {

#if ACTORS_CAF_1

template <class Handle, class Message>
void send_message(const Handle& to, Message message) {
  caf::anon_mail(std::move(message)).send(to);
}

/// Has `self` call `on_down` when `other` has ended. All calls must give the same function.
template <class Self, class Handle, class OnDown>
void watch(Self* self, const Handle& other, const OnDown& on_down) {
  self->monitor(other, [on_down](const caf::error& /*reason*/) { on_down(); });
}

inline void register_types(caf::actor_system_config& /*config*/) {
  static std::once_flag once;
  std::call_once(once, [] {
    caf::core::init_global_meta_objects();
    caf::init_global_meta_objects<caf::id_block::actors>();
  });
}

inline void use_sleeping_workers(caf::actor_system_config& config, int workers) {
  config.set("caf.scheduler.policy", "sharing");
  config.set("caf.scheduler.max-threads", workers);
}

inline caf::error make_caf_error(service_error code, caf::message context) {
  return {code, std::move(context)};
}

inline bool is_service_error(const caf::error& error) {
  return error && error.category() == caf::type_id_v<service_error>;
}

#else

template <class Handle, class Message>
void send_message(const Handle& to, Message message) {
  caf::anon_send(to, std::move(message));
}

template <class Self, class Handle, class OnDown>
void watch(Self* self, const Handle& other, const OnDown& on_down) {
  self->set_down_handler([on_down](const caf::down_msg& /*message*/) { on_down(); });
  self->monitor(other);
}

inline void register_types(caf::actor_system_config& config) {
  config.add_error_category(caf::atom("actors"), [](std::uint8_t /*code*/,
                                                    caf::atom_value /*category*/,
                                                    const caf::message& context) {
    return context.match_elements<std::string, std::string>() ? context.get_as<std::string>(0) : "";
  });
}

inline void use_sleeping_workers(caf::actor_system_config& config, int workers) {
  config.set("scheduler.policy", caf::atom("sharing"));
  config.set("scheduler.max-threads", workers);
  config.set("logger.verbosity", caf::atom("quiet"));
}

inline caf::error make_caf_error(service_error code, caf::message context) {
  return {static_cast<std::uint8_t>(code), caf::atom("actors"), std::move(context)};
}

inline bool is_service_error(const caf::error& error) {
  return error && error.category() == caf::atom("actors");
}

#endif

} // namespace actors::detail
