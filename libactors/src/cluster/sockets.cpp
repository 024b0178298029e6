#include "cluster/sockets.hpp"

#include "actors/error.hpp"
#include "cluster/descriptors.hpp"
#include "protocol/text.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cstring>
#include <fstream>
#include <system_error>

#include <arpa/inet.h>
#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

namespace actors::detail {

namespace {

constexpr std::size_t longest_handout = std::size_t{64} << 10U;

/// How long a service that has no descriptor for a client waits before it tries again.
constexpr std::chrono::milliseconds shortage_pause{10};

using address_list = std::unique_ptr<addrinfo, decltype(&freeaddrinfo)>;

/// Null if there is no such host. An empty one stands for all addresses.
address_list look_up_host(const endpoint& at, int family, std::string& problem) {
  addrinfo hints{};
  hints.ai_family = family;
  hints.ai_socktype = SOCK_STREAM;
  hints.ai_flags = AI_NUMERICSERV | AI_PASSIVE;
  addrinfo* found = nullptr;
  if (int failure = getaddrinfo(at.host.empty() ? nullptr : at.host.c_str(),
                                std::to_string(at.port).c_str(), &hints, &found))
    problem = gai_strerror(failure);
  return {found, freeaddrinfo};
}

bool is_ready(const descriptor& socket, short events, seconds limit) {
  auto end = std::chrono::steady_clock::now() + std::min<seconds>(limit, std::chrono::hours{1});
  pollfd watched{socket.get(), events, 0};
  for (;;) {
    auto left =
        std::chrono::ceil<std::chrono::milliseconds>(end - std::chrono::steady_clock::now());
    int count = poll(&watched, 1, std::max(0, static_cast<int>(left.count())));
    if (count >= 0 || errno != EINTR)
      return count > 0;
  }
}

bool is_shut(const descriptor& socket) {
  return is_ready(socket, POLLRDHUP, seconds{0});
}

std::string own_prefix() {
  return fmt::format("actors/{}/", geteuid());
}

/// Calls `bind` or `connect` with the abstract address of `name`.
template <class Attach>
descriptor local_socket(const std::string& name, int flags, Attach attach) {
  reserve_standard_descriptors();
  descriptor made{socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | flags, 0)};
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  std::size_t length =
      (own_prefix() + name).copy(&address.sun_path[1], sizeof address.sun_path - 1);
  if (!made || attach(made.get(), reinterpret_cast<const sockaddr*>(&address),
                      static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length)) != 0)
    return {};
  return made;
}

// Anybody can bind or connect to an abstract address, so both ends look at who the other is.
bool is_same_user(const descriptor& socket) {
  ucred peer{};
  socklen_t length = sizeof peer;
  return getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 &&
         peer.uid == geteuid();
}

/// A message with room for a text and one descriptor.
struct local_message {
  explicit local_message(std::string& text) : part{text.data(), text.size()} {
    header.msg_iov = &part;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = control.size();
  }

  iovec part;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{};
};

} // namespace

endpoint endpoint::parse(const std::string& text) {
  std::size_t colon = text.rfind(':');
  endpoint read{text.substr(0, colon)};
  if (read.host.starts_with('[') && read.host.ends_with(']'))
    read.host = read.host.substr(1, read.host.size() - 2);
  const char* end = text.data() + text.size();
  if (colon == std::string::npos || read.host.empty() ||
      std::from_chars(&text[colon + 1], end, read.port).ptr != end || read.port == 0)
    throw usage_error{fmt::format("the job's address (ACTORS_ADDRESS) is {}, but must be host:port",
                                  in_quotes(text))};
  return read;
}

std::string endpoint::text() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

bool endpoint::is_loopback() const {
  return host == "localhost" || host == "::1" || host.starts_with("127.");
}

descriptor listen_at(const endpoint& at) {
  for (int family :
       {at.is_loopback() ? AF_INET : AF_INET6, at.is_loopback() ? AF_INET6 : AF_INET}) {
    std::string ignored;
    address_list found = look_up_host({at.is_loopback() ? at.host : "", at.port}, family, ignored);
    descriptor made{socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    if (!found || !made)
      continue;
    int yes = 1;
    int no = 0;
    setsockopt(made.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    setsockopt(made.get(), IPPROTO_IPV6, IPV6_V6ONLY, &no, sizeof no);
    if (bind(made.get(), found->ai_addr, found->ai_addrlen) == 0 &&
        listen(made.get(), SOMAXCONN) == 0)
      return made;
    if (errno == EADDRINUSE)
      break;
  }
  return {};
}

endpoint own_end(int socket) {
  sockaddr_storage address{};
  socklen_t length = sizeof address;
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  if (getsockname(socket, reinterpret_cast<sockaddr*>(&address), &length) != 0 ||
      getnameinfo(reinterpret_cast<sockaddr*>(&address), length, host.data(), host.size(),
                  port.data(), port.size(), NI_NUMERICHOST | NI_NUMERICSERV) != 0)
    throw error{"cannot read a socket's address: " + std::generic_category().message(errno)};
  return {host.data(), static_cast<std::uint16_t>(std::stoi(port.data()))};
}

dialled dial(const endpoint& to, seconds limit) {
  dialled outcome;
  address_list found = look_up_host(to, AF_UNSPEC, outcome.problem);
  for (const addrinfo* each = found.get(); each != nullptr; each = each->ai_next) {
    descriptor made{socket(each->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
    int failure = !made || connect(made.get(), each->ai_addr, each->ai_addrlen) != 0 ? errno : 0;
    socklen_t length = sizeof failure;
    if (failure == EINPROGRESS && !is_ready(made, POLLOUT, limit))
      failure = ETIMEDOUT;
    else if (failure == EINPROGRESS)
      getsockopt(made.get(), SOL_SOCKET, SO_ERROR, &failure, &length);
    if (failure == 0)
      return {.socket = std::move(made), .is_out_of_reach = false};
    outcome.is_out_of_reach =
        outcome.is_out_of_reach && failure != ECONNREFUSED && failure != ECONNRESET;
    outcome.error_number = failure;
    outcome.is_refused = outcome.is_refused || failure == ECONNREFUSED;
    outcome.problem = std::generic_category().message(outcome.is_refused ? ECONNREFUSED : failure);
  }
  return outcome;
}

std::unique_ptr<local_service> local_service::start(const std::string& name,
                                                    std::function<handout()> answer) {
  descriptor listener = local_socket(name, 0, bind);
  if (!listener || listen(listener.get(), SOMAXCONN) != 0)
    return nullptr;
  return std::make_unique<local_service>(std::move(listener), std::move(answer));
}

local_service::local_service(descriptor listener, std::function<handout()> answer)
    : listener_(std::move(listener)), answer_(std::move(answer)), thread_([this] { serve(); }) {}

local_service::~local_service() {
  shutdown(listener_.get(), SHUT_RDWR);
  thread_.join();
}

void local_service::serve() const {
  for (;;) {
    descriptor client{accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)};
    if (!client && (errno == EMFILE || errno == ENFILE) && !is_shut(listener_))
      std::this_thread::sleep_for(shortage_pause);
    else if (!client && errno != EINTR && errno != ECONNABORTED)
      return;
    if (!client || !is_same_user(client))
      continue;
    try {
      answer(client);
    } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): the client is told nothing
    }
  }
}

void local_service::answer(const descriptor& client) const {
  handout given = answer_();
  // An empty message would read as the end of the connection.
  given.text = given.text.substr(0, longest_handout - 1) + '.';
  local_message message{given.text};
  if (int file = given.file.get(); given.file) {
    cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
    *rights = {CMSG_LEN(sizeof file), SOL_SOCKET, SCM_RIGHTS};
    std::memcpy(CMSG_DATA(rights), &file, sizeof file);
  } else {
    message.header.msg_controllen = 0;
  }
  sendmsg(client.get(), &message.header, MSG_NOSIGNAL | MSG_DONTWAIT);
}

std::optional<handout> local_service::ask(const std::string& name, seconds limit) {
  descriptor server = local_socket(name, SOCK_NONBLOCK, connect);
  if (!server || !is_same_user(server) || !is_ready(server, POLLIN, limit))
    return std::nullopt;
  handout taken{std::string(longest_handout, '\0')};
  local_message message{taken.text};
  ssize_t length = recvmsg(server.get(), &message.header, MSG_CMSG_CLOEXEC);
  if (length <= 0)
    return std::nullopt;
  taken.text.resize(static_cast<std::size_t>(length) - 1);
  if (cmsghdr* rights = CMSG_FIRSTHDR(&message.header)) {
    int file = -1;
    std::memcpy(&file, CMSG_DATA(rights), sizeof file);
    taken.file = descriptor{file};
  }
  return taken;
}

std::vector<std::string> local_service::list(const std::string& prefix) {
  std::string mark = " @" + own_prefix();
  std::vector<std::string> names;
  std::ifstream table{"/proc/net/unix"};
  for (std::string line; std::getline(table, line);)
    if (std::size_t at = line.find(mark + prefix); at != std::string::npos)
      names.push_back(line.substr(at + mark.size()));
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  return names;
}

} // namespace actors::detail
