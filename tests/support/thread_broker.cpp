#include "support/thread_broker.hpp"

#include <thread>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

namespace actors::detail {

namespace {

class thread_broker final : public control_broker {
public:
  explicit thread_broker(connection_table& connections) : table_(connections) {
    table_.attach(*this);
    thread_ = std::jthread{[this](const std::stop_token& stop) {
      while (!stop.stop_requested())
        poll_once();
      table_.receive(drop_peers{});
    }};
  }

  ~thread_broker() override {
    thread_.request_stop();
    eventfd_write(wakeup_.get(), 1);
  }

  void send(broker_message message) override {
    std::scoped_lock lock{mutex_};
    mailbox_.push_back(std::move(message));
    eventfd_write(wakeup_.get(), 1);
  }

  bool has_died() const override { return false; }

  void listen(descriptor listener) override { listeners_.push_back(std::move(listener)); }

  int adopt(descriptor socket) override {
    int number = socket.get();
    int yes = 1;
    setsockopt(number, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
    sockets_[number].owned = std::move(socket);
    return number;
  }

  void write(int socket, std::string_view bytes) override { sockets_.at(socket).unsent += bytes; }

private:
  struct open_socket {
    descriptor owned;
    std::string unsent;
  };

  void poll_once() {
    std::vector<pollfd> watched{{wakeup_.get(), POLLIN, 0}};
    for (const descriptor& each : listeners_)
      watched.push_back({each.get(), POLLIN, 0});
    for (const auto& [number, each] : sockets_)
      watched.push_back(
          {number, static_cast<short>(each.unsent.empty() ? POLLIN : POLLIN | POLLOUT), 0});
    poll(watched.data(), watched.size(), -1);
    for (const pollfd& each : std::span{watched}.subspan(1 + listeners_.size()))
      if (each.revents != 0)
        serve(each.fd);
    for (const pollfd& each : std::span{watched}.subspan(1, listeners_.size()))
      if (each.revents != 0)
        if (descriptor accepted{accept4(each.fd, nullptr, nullptr, SOCK_CLOEXEC)})
          table_.on_accepted(adopt(std::move(accepted)));
    std::unique_lock lock{mutex_};
    eventfd_t ignored = 0;
    eventfd_read(wakeup_.get(), &ignored);
    std::vector<broker_message> messages = std::exchange(mailbox_, {});
    lock.unlock();
    for (broker_message& each : messages)
      table_.receive(std::move(each));
  }

  void serve(int socket) {
    std::string& unsent = sockets_.at(socket).unsent;
    if (ssize_t sent = ::send(socket, unsent.data(), unsent.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
        sent > 0)
      unsent.erase(0, static_cast<std::size_t>(sent));
    ssize_t length = recv(socket, block_.data(), block_.size(), MSG_DONTWAIT);
    if (length > 0) {
      table_.on_data(socket, {block_.data(), static_cast<std::size_t>(length)});
    } else if (length == 0 || errno != EAGAIN) {
      table_.on_closed(socket);
      sockets_.erase(socket);
    }
  }

  connection_table& table_;
  descriptor wakeup_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  std::vector<descriptor> listeners_;
  std::map<int, open_socket> sockets_;
  std::vector<char> block_ = std::vector<char>(65536);
  std::mutex mutex_;
  std::vector<broker_message> mailbox_;
  std::jthread thread_;
};

} // namespace

std::unique_ptr<control_broker> start_thread_broker(connection_table& connections,
                                                    internal_failure& /*failure*/) {
  return std::make_unique<thread_broker>(connections);
}

} // namespace actors::detail
