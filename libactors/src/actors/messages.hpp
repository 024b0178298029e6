#pragma once

// Makes the library's messages known to CAF. It serialises only `service_error` and
// `service_restart`: between processes they go through the wire format of cluster/.

#include "actors/detail/caf_version.hpp"
#include "actors/detail/service_front.hpp"
#include "actors/service_error.hpp"
#include "job/job.hpp"

#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/error.hpp>
#include <caf/message.hpp>

namespace actors::detail {

/// Driver to supervisor: there are new actors to monitor.
struct monitor_actors {};

/// From the front of one rank of a service to the front of its group.
struct rank_call {
  int rank = 0;
  std::shared_ptr<rank_request> work;
};

/// To the front of a service's group: keep the promise with this number.
struct reply_message {
  std::uint64_t promise = 0;
  caf::message result;
  caf::error failure;
  /// If it is set, this makes the result, which may run a user's code.
  std::function<caf::message()> make_result = nullptr;
};

/// To the front of a service's group, for those who watch it.
struct restart_news {
  service_restart told;
};

} // namespace actors::detail

// clang-format off
#define ACTORS_FOR_EACH_MESSAGE(EACH) \
  EACH(run_body) EACH(start_body) EACH(body_ended) EACH(wait_report) \
  EACH(survey_request) EACH(tick) EACH(query_position) EACH(freeze) \
  EACH(position_reply) EACH(apply_ruling) EACH(ruling_applied) EACH(cancel_job) \
  EACH(link_news) EACH(give_up) EACH(abort_calls) \
  EACH(status_request) EACH(status_reply) EACH(progress_request) EACH(owned_packet) \
  EACH(tally_message) EACH(gpu_message) EACH(retraction_notice) EACH(gpu_failed) EACH(wakeup) \
  EACH(inbox_timeout) \
  EACH(rank_task) EACH(accept_connections) EACH(add_connection) EACH(send_to_peer) \
  EACH(watch_peer) EACH(check_peers) EACH(leave_peers) EACH(drop_peers) \
  EACH(monitor_actors) EACH(rank_call) EACH(reply_message) EACH(restart_news)
// clang-format on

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
#define ACTORS_ADD_TYPE_ID(name) CAF_ADD_TYPE_ID(actors, (actors::detail::name))
ACTORS_FOR_EACH_MESSAGE(ACTORS_ADD_TYPE_ID)
CAF_END_TYPE_ID_BLOCK(actors)

CAF_ERROR_CODE_ENUM(actors::service_error)
#endif

#define ACTORS_ALLOW_MESSAGE(name) CAF_ALLOW_UNSAFE_MESSAGE_TYPE(actors::detail::name)
ACTORS_FOR_EACH_MESSAGE(ACTORS_ALLOW_MESSAGE)
