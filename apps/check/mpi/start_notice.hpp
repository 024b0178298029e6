#pragma once

// `actors check` leaves a process behind that speaks up if the program ends and was never checked.

#include <cstddef>
#include <cstdlib>
#include <cstring>

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

namespace check {

/// It holds the name of that process's abstract socket.
constexpr const char* notice_variable = "ACTORS_CHECK_NOTICE";

/// Tells that process that MPI was found, which ends it.
inline void send_start_notice() {
  const char* name = std::getenv(notice_variable);
  if (name == nullptr)
    return;
  sockaddr_un address{AF_UNIX, {}};
  std::size_t length = strnlen(name, sizeof address.sun_path - 1);
  std::memcpy(address.sun_path + 1, name, length);
  int sender = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (sender < 0)
    return;
  sendto(sender, "", 0, 0, reinterpret_cast<const sockaddr*>(&address),
         static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length));
  close(sender);
}

} // namespace check
