#pragma once

// The compiled half of a service: actors that take requests and hold their promises.

#include "actors/detail/assignment.hpp"
#include "actors/detail/caf_version.hpp"
#include "actors/options.hpp"
#include "actors/service_error.hpp"

#include <caf/actor.hpp>
#include <caf/message.hpp>
#include <caf/message_handler.hpp>
#include <caf/timespan.hpp>

#include <optional>

namespace actors {

/// The settings of a service.
struct service_options {
  options job = {};
  /// How many requests may wait for the group, or for one rank, behind the one being served.
  std::size_t queue_limit = 1024;
  /// How many times the ranks are started afresh after a verdict, before one ends the service.
  int restarts = 0;
};

namespace detail {

/// A request to all ranks.
class ACTORS_EXPORT group_request : public body {
public:
  /// The reply, once all ranks have returned. Throws `refusal` if one of them did.
  virtual caf::message reply() = 0;

  /// Its type, for reports.
  virtual std::string_view name() const = 0;
};

/// A message to one rank.
struct rank_request {
  /// Its type, for reports.
  std::string_view name;
  /// Handles it, and yields the reply.
  std::function<caf::message(rank_context&)> run;
};

/// The actors of a service, as their handlers see them. Each answers the current message, later.
class ACTORS_EXPORT service_front {
public:
  virtual void ask_group(std::unique_ptr<group_request> work,
                         std::optional<caf::timespan> patience) = 0;

protected:
  ~service_front() = default;
};

class ACTORS_EXPORT service_rank_front {
public:
  virtual void ask_rank(rank_request work) = 0;

protected:
  ~service_rank_front() = default;
};

struct service_plan {
  using group_factory = caf::message_handler (*)(service_front&);
  using rank_factory = caf::message_handler (*)(service_rank_front&);

  /// Make the handlers of the group's actor and of each rank's.
  group_factory group_handlers;
  rank_factory rank_handlers;
  /// Makes the body that gives new ranks their state.
  std::function<std::unique_ptr<body>()> make_setup;
};

struct service_actors {
  caf::actor group;
  std::vector<caf::actor> ranks;
};

ACTORS_EXPORT service_actors spawn_service(caf::actor_system& system,
                                           const service_options& settings, service_plan plan);

/// Sends `work` from a handler of a service to one of its ranks.
ACTORS_EXPORT void send_to_rank(rank_context& self, int rank, rank_request work);

/// Folds `replies`, one element from each rank, into the first.
ACTORS_EXPORT void fold_replies(reduce_op op, const element_type& type,
                                std::span<std::byte> replies);

} // namespace detail

} // namespace actors
