#pragma once

// What differs between CAF 0.17 and 1.x in the library's public headers.

#include "actors/service_error.hpp"

#include <caf/config.hpp>
#include <caf/timespan.hpp>
#include <caf/typed_actor.hpp>

// CAF 1.1.0 gets its CAF_VERSION wrong, and 0.17 has no CAF_VERSION_MAJOR.
#if (defined(CAF_VERSION_MAJOR) && CAF_VERSION_MAJOR >= 1) || CAF_VERSION >= 10000
#define ACTORS_CAF_1 1
#elif CAF_VERSION >= 1700 && CAF_VERSION < 1800
#define ACTORS_CAF_1 0
#else
#error "libactors needs CAF 0.17 or 1.x"
#endif

#if ACTORS_CAF_1
#include <caf/type_id.hpp>
#else
#include <caf/meta/type_name.hpp>
#endif

// The build sets it, here and for its users.
#ifndef ACTORS_FIRST_TYPE_ID
#define ACTORS_FIRST_TYPE_ID 20000
#endif

namespace actors::detail {

/// A typed actor's promise to answer `Arguments` with a `Reply`, which may be void.
template <class Reply, class... Arguments>
struct caf_signature {
#if ACTORS_CAF_1
  using type = caf::result<Reply>(Arguments...);
#else
  using type = typename caf::replies_to<Arguments...>::template with<Reply>;
#endif
};

/// Has the actor `self` send a request, and returns the handle to its response.
template <class Self, class Handle, class... Arguments>
auto send_request(Self* self, const Handle& to, caf::timespan limit, Arguments... arguments) {
#if ACTORS_CAF_1
  return self->mail(std::move(arguments)...).request(to, limit);
#else
  return self->request(to, limit, std::move(arguments)...);
#endif
}

} // namespace actors::detail

namespace actors {

/// @private
template <class Inspector>
auto inspect(Inspector& inspector, service_restart& news) {
#if ACTORS_CAF_1
  return inspector.object(news).fields(
      inspector.field("count", news.count), inspector.field("ranks", news.ranks),
      inspector.field("message", news.message), inspector.field("json", news.json));
#else
  return inspector(caf::meta::type_name("service_restart"), news.count, news.ranks, news.message,
                   news.json);
#endif
}

} // namespace actors

#if ACTORS_CAF_1
// It has the last of the library's 64 ids.
CAF_BEGIN_TYPE_ID_BLOCK(actors_for_clients, ACTORS_FIRST_TYPE_ID + 63)
CAF_ADD_TYPE_ID(actors_for_clients, (actors::service_restart))
CAF_END_TYPE_ID_BLOCK(actors_for_clients)
#endif
