#pragma once

#include "cluster/messages.hpp"
#include "transport/descriptor.hpp"
#include "transport/internal_failure.hpp"

namespace actors::detail {

class connection_table;

/// Numbers a process's connections. No number is used twice.
using connection_id = std::int64_t;

// The messages to a process's broker. A message must be copyable, so it shares its descriptor.

/// Adds a listener. With a null one, the oldest is closed.
struct accept_connections {
  std::shared_ptr<descriptor> listener;
};

/// Starts a connection on a socket that this process has connected. It has a positive number.
struct add_connection {
  connection_id id = 0;
  std::shared_ptr<descriptor> socket;
};

/// It does nothing if the connection has ended.
struct send_to_peer {
  connection_id id = 0;
  control_message message;
};

/// The connection is to a neighbour.
struct watch_peer {
  connection_id id = 0;
  /// A pidfd for the other end, or null.
  std::shared_ptr<descriptor> process;
};

/// It must come every `connection_table::tick_length`.
struct check_peers {};

/// Says goodbye on all connections.
struct leave_peers {};

/// Shuts all connections at once, and any that come later, and tells no handler. Closing them would
/// not do, since a forked child may have copies. CAF frees only a connection that it sees end.
struct drop_peers {};

using broker_message = std::variant<send_to_peer, check_peers, accept_connections, add_connection,
                                    watch_peer, leave_peers, drop_peers>;

/// The actor that owns a process's control sockets, and drives its connection table. A connection
/// is known here by its descriptor.
class control_broker {
public:
  virtual ~control_broker() = default;

  /// Has the table receive `message`. Any thread may call it.
  virtual void send(broker_message message) = 0;

  /// Any thread may call it.
  virtual bool has_died() const = 0;

  // For the table.
  virtual void listen(descriptor listener) = 0;
  virtual int adopt(descriptor socket) = 0;
  virtual void write(int socket, std::string_view bytes) = 0;
};

/// Starts a broker, whose death goes to `failure`. Both arguments must outlive it.
using broker_factory = std::unique_ptr<control_broker> (*)(connection_table& connections,
                                                           internal_failure& failure);

} // namespace actors::detail
