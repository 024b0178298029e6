#pragma once

// How the benchmark talks to its worker processes: each rank has a local socket, on which it
// answers each trial with a sample. Between trials it sleeps on the socket.

#include <string>
#include <utility>

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

namespace bench {

class worker_socket {
public:
  worker_socket() : descriptor_(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0)) {}
  explicit worker_socket(int descriptor) : descriptor_(descriptor) {}
  worker_socket(worker_socket&& other) noexcept
      : descriptor_(std::exchange(other.descriptor_, -1)) {}

  ~worker_socket() {
    if (descriptor_ >= 0)
      close(descriptor_);
  }

  int descriptor() const { return descriptor_; }

  /// Calls `bind` or `connect` on `path`.
  template <class Attach>
  bool attach(Attach how, const std::string& path) const {
    sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
    path.copy(address.sun_path, sizeof address.sun_path - 1);
    return descriptor_ >= 0 &&
           how(descriptor_, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
  }

  template <class T>
  bool put(const T& message) const {
    return send(descriptor_, &message, sizeof message, MSG_NOSIGNAL) == sizeof message;
  }

  template <class T>
  bool get(T& message) const {
    return recv(descriptor_, &message, sizeof message, 0) == sizeof message;
  }

private:
  int descriptor_;
};

} // namespace bench
