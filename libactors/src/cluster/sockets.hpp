#pragma once

// The plain sockets that a job starts from.

#include "protocol/position.hpp"
#include "transport/descriptor.hpp"

#include <functional>
#include <string>
#include <thread>

namespace actors::detail {

struct endpoint {
  std::string host = {};
  std::uint16_t port = 0;

  /// Reads `host:port` or `[host]:port`. Throws `usage_error`.
  static endpoint parse(const std::string& text);

  std::string text() const;

  /// Whether it is spelt as this host's own.
  bool is_loopback() const;
};

/// Listens on `at` alone if that is a loopback address, and otherwise on all addresses. Port 0
/// picks a free one. Returns none, and sets `errno`, if it cannot.
descriptor listen_at(const endpoint& at);

/// The address of this end of a TCP socket.
endpoint own_end(int socket);

/// How an attempt to connect has come out.
struct dialled {
  descriptor socket = {};
  /// The host is there, and nothing listens on the port.
  bool is_refused = false;
  /// No answer of any kind has come from the host.
  bool is_out_of_reach = true;
  std::string problem = {};
  /// The `errno` of the last attempt, if one was made.
  int error_number = 0;
};

dialled dial(const endpoint& to, seconds limit);

/// What a `local_service` hands to a client.
struct handout {
  std::string text = {};
  descriptor file = {};
};

/// Answers this user's processes on this host, one at a time, on a thread of its own. Its socket is
/// not a file, so none can be left behind.
class local_service {
public:
  /// Null if `name` is taken.
  static std::unique_ptr<local_service> start(const std::string& name,
                                              std::function<handout()> answer);

  local_service(descriptor listener, std::function<handout()> answer);
  ~local_service();

  /// Asks this user's service `name`. It gives nothing if there is none, or none that answers.
  static std::optional<handout> ask(const std::string& name, seconds limit);

  /// The names of this user's services that start with `prefix`.
  static std::vector<std::string> list(const std::string& prefix);

private:
  void serve() const;
  void answer(const descriptor& client) const;

  descriptor listener_;
  std::function<handout()> answer_;
  std::thread thread_;
};

} // namespace actors::detail
