#pragma once

// The library's CAF messages. All but `service_error` hold addresses, and never leave the process.

#include "actors/detail/caf_version.hpp"
#include "actors/service_error.hpp"
#include "job/job.hpp"

#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/error.hpp>
#include <caf/message.hpp>

namespace actors::detail {

/// To a rank actor: run a body.
struct start_message {
  body* work = nullptr;
};

/// To a rank actor: its doorbell has rung.
struct wake_message {};

/// To a rank actor, or to the progress actor on its behalf.
struct mail_message {
  int rank = 0;
  mail item;
};

struct errand_message {
  rank_task work;
};

/// To the supervisor: have all ranks run a body.
struct assign_message {
  body* work = nullptr;
  end_handler on_end;
};

struct news_message {
  tidings item;
};

/// To the broker: do this with the connections.
struct broker_message {
  std::function<void()> work;
};

struct stop_message {};

/// To an actor of a service: keep the promise with this number.
struct reply_message {
  std::uint64_t promise = 0;
  caf::message result;
  caf::error failure;
};

} // namespace actors::detail

#if ACTORS_CAF_1
#include <caf/type_id.hpp>

namespace actors {

template <class Inspector>
bool inspect(Inspector& inspector, service_error& code) {
  return inspector.apply([&] { return static_cast<std::uint8_t>(code); },
                         [&](std::uint8_t number) { code = static_cast<service_error>(number); });
}

} // namespace actors

CAF_BEGIN_TYPE_ID_BLOCK(actors, ACTORS_FIRST_TYPE_ID)
// The error's id goes between processes, so it stays the first.
CAF_ADD_TYPE_ID(actors, (actors::service_error))
CAF_ADD_TYPE_ID(actors, (actors::detail::start_message))
CAF_ADD_TYPE_ID(actors, (actors::detail::wake_message))
CAF_ADD_TYPE_ID(actors, (actors::detail::mail_message))
CAF_ADD_TYPE_ID(actors, (actors::detail::errand_message))
CAF_ADD_TYPE_ID(actors, (actors::detail::assign_message))
CAF_ADD_TYPE_ID(actors, (actors::detail::news_message))
CAF_ADD_TYPE_ID(actors, (actors::detail::stop_message))
CAF_ADD_TYPE_ID(actors, (actors::detail::reply_message))
CAF_ADD_TYPE_ID(actors, (actors::detail::broker_message))
CAF_END_TYPE_ID_BLOCK(actors)

CAF_ERROR_CODE_ENUM(actors::service_error)
#endif

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(actors::detail::start_message)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(actors::detail::wake_message)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(actors::detail::mail_message)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(actors::detail::errand_message)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(actors::detail::assign_message)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(actors::detail::news_message)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(actors::detail::stop_message)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(actors::detail::reply_message)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(actors::detail::broker_message)
