#pragma once

// The compiled half of a service: actors that take requests and hold their promises.

#include "actors/detail/assignment.hpp"
#include "actors/detail/caf_version.hpp"
#include "actors/detail/shared_request.hpp"
#include "actors/options.hpp"
#include "actors/service_error.hpp"

#include <caf/actor.hpp>
#include <caf/message.hpp>
#include <caf/message_handler.hpp>
#include <caf/timespan.hpp>

#include <optional>
#include <typeindex>

namespace actors {

/// What comes of an exception that leaves a `receive`.
enum class receive_failure : std::uint8_t {
  /// The verdict `failed`, after which all ranks' state is gone.
  fails_ranks,
  /// A warning, and the error `message_failed` for that message's client. All ranks keep their
  /// state, this one as the exception has left it.
  fails_message,
};

/// The settings of a service.
struct service_options {
  /// The options of the ranks' job. With `join` or a `ticket`, the service spans processes.
  options job = {};
  /// How many requests may wait for the group, or for one rank, behind the one being served.
  std::size_t queue_limit = 1024;
  /// How many times the ranks are started afresh after a verdict, before one ends the service.
  int restarts = 0;
  /// What comes of an exception that leaves a `receive`.
  receive_failure on_receive_failure = receive_failure::fails_ranks;
};

namespace detail {

/// A request to all ranks.
class ACTORS_EXPORT group_request : public shared_request {
public:
  /// The reply, once all ranks have returned, if all are here. Throws `refusal` if one of them did.
  virtual caf::message reply() = 0;

  virtual std::type_index type() const = 0;
  virtual encoded_value encode() const = 0;
};

class rank_request;

/// What a `receive` has returned: the reply, or the message whose reply it will be.
struct rank_outcome {
  caf::message reply = {};
  std::shared_ptr<rank_request> forwarded = nullptr;
  int forwarded_to = 0;
};

/// A message to one rank.
class ACTORS_EXPORT rank_request {
public:
  virtual ~rank_request() = default;

  /// Its type, for reports.
  virtual std::string_view name() const = 0;
  virtual std::type_index type() const = 0;
  virtual encoded_value encode() const = 0;

  /// It is called once.
  virtual rank_outcome run(rank_context& self) = 0;
  virtual encoded_value encode_reply(const caf::message& reply) const = 0;
};

/// How the messages of one entry of a service's list come from other processes.
struct entry_codec {
  std::type_index type;
  std::string_view name;
  bool is_for_group = false;
  /// The message's type or its reply's, if that is not `structured`. Nothing below is then set.
  std::string_view unstructured = {};
  /// Stands for the structure of both.
  std::uint64_t signature = 0;
  std::unique_ptr<group_request> (*decode_request)(const encoded_value&) = nullptr;
  std::shared_ptr<rank_request> (*decode_message)(const encoded_value&) = nullptr;
  caf::message (*decode_reply)(const std::vector<encoded_value>& parts) = nullptr;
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
  virtual void ask_rank(std::shared_ptr<rank_request> work) = 0;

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
  std::vector<entry_codec> entries;
};

struct service_actors {
  caf::actor group;
  std::vector<caf::actor> ranks;
  std::vector<bool> is_local;
};

ACTORS_EXPORT service_actors spawn_service(caf::actor_system& system,
                                           const service_options& settings,
                                           const service_plan& plan);

/// Throws `usage_error` unless `self` can send `work` to `rank`.
ACTORS_EXPORT void check_receiver(rank_context& self, int rank, const rank_request& work);

/// Sends `work` from one rank of a service to another.
ACTORS_EXPORT void send_to_rank(rank_context& self, int rank, std::shared_ptr<rank_request> work);

ACTORS_EXPORT void watch_restarts(const caf::actor& group, const caf::actor& listener);

/// Suspends a handler of a service until a new actor, which begins with `begin`, has ended.
class ACTORS_EXPORT actor_wait : public std::suspend_always {
public:
  using beginning = std::function<void(caf::event_based_actor*)>;

  actor_wait(rank_context& self, beginning begin) : self_(self), begin_(std::move(begin)) {}

  void await_suspend(std::coroutine_handle<> handler);

  /// Throws `cancelled_error` if the ranks have been called off.
  void await_resume() const;

private:
  rank_context& self_;
  beginning begin_;
};

/// Folds `replies`, one element from each rank, into the first.
ACTORS_EXPORT void fold_replies(reduce_op op, const element_type& type,
                                std::span<std::byte> replies);

} // namespace detail

} // namespace actors
