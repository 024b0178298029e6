// The ways by which payloads go between processes, without a job around them.

#include "actors/control_broker.hpp"
#include "cluster/payload_links.hpp"
#include "support/environment.hpp"
#include "support/program.hpp"
#include "transport/mailbox/mailbox_transport.hpp"

#include <doctest/doctest.h>

#include <csignal>

#include <sys/socket.h>
#include <sys/wait.h>

namespace actors::detail {
namespace {

using stages = std::vector<payload_trouble::stage>;

placement two_hosts(int self) {
  return {{{.host = 0}, {.host = 1}}, self};
}

std::vector<std::byte> pattern(std::size_t length) {
  std::vector<std::byte> bytes(length);
  for (std::size_t at = 0; at < length; at += 97)
    bytes[at] = static_cast<std::byte>(at % 251);
  return bytes;
}

/// What a watch says in `looks` periods in which nothing changes.
stages look_often(payload_stalls& watch, int looks,
                  const std::vector<std::vector<awaited_receipt>>& paths,
                  seconds period = payload_stalls::period) {
  stages said;
  for (int look = 0; look < looks; ++look)
    for (const payload_trouble& each : watch.look(period, paths))
      said.push_back(each.how);
  return said;
}

TEST_CASE("payloads that stand still are stalled, may move again, and fail in the end") {
  payload_stalls watch{0, seconds{30}, seconds{3.95}};
  CHECK(look_often(watch, 20, {{{2, 7}}}).empty());
  CHECK(look_often(watch, 5, {{{2, 7}}}) == stages{payload_trouble::stalled});
  CHECK(look_often(watch, 1, {{{2, 8}}}) == stages{payload_trouble::over});
  CHECK(look_often(watch, 39, {{{2, 8}}}) == stages{payload_trouble::stalled});
  std::array paths{std::vector<awaited_receipt>{{2, 8}}};
  std::vector<payload_trouble> last = watch.look(payload_stalls::period, paths);
  REQUIRE(last.size() == 1);
  CHECK(last[0].how == payload_trouble::failed);
  CHECK(last[0].text == "payloads from process 0 to process 2 have not moved for 3.95 s");
  CHECK(look_often(watch, 50, {{}}).empty());
  CHECK(!watch.fail(2, "once more"));
}

TEST_CASE("neither a slow path nor the sender's own suspension is a stall") {
  payload_stalls watch{0, seconds{1}, seconds{2}};
  for (std::uint64_t arrived = 0; arrived < 100; ++arrived)
    CHECK(look_often(watch, 9, {{{1, arrived}}}).empty());
  CHECK(look_often(watch, 3, {{{1, 100}}}, std::chrono::hours{1}).empty());
}

TEST_CASE("one path that moves does not hide the stall of another to the same process") {
  payload_stalls watch{0, seconds{1}, seconds{60}};
  stages said;
  for (std::uint64_t arrived = 0; arrived < 50; ++arrived)
    std::ranges::copy(look_often(watch, 1, {{{1, arrived}}, {{1, 3}}}), std::back_inserter(said));
  CHECK(said == stages{payload_trouble::stalled});
}

/// Two ranks in different processes, whose messages arrive at once.
struct two_mailboxes {
  mailbox_transport::packet_sender post() {
    return [this](int to, mailbox_message message) {
      std::size_t bytes = std::get<owned_packet>(message).payload.size();
      posted += bytes;
      largest = std::max(largest, bytes);
      ranks.at(to).accept(std::move(message));
    };
  }

  std::array<placement, 2> places{two_hosts(0), two_hosts(1)};
  std::array<mailbox_transport, 2> ranks{mailbox_transport{0, post(), &places.front()},
                                         mailbox_transport{1, post(), &places.back()}};
  std::size_t posted = 0;
  std::size_t largest = 0;
};

TEST_CASE("a rank that falls behind holds up its sender until it has caught up") {
  two_mailboxes pair;
  std::vector<std::byte> piece = pattern(tuning::step_bytes);
  int sent = 0;
  while (sent < 100 && pair.ranks[0].try_send({1}, {}, piece))
    ++sent;
  CHECK(pair.posted == tuning::network_backlog);
  for (; sent > 0; --sent) {
    CHECK(!pair.ranks[0].try_send({1}, {}, piece));
    REQUIRE(pair.ranks[1].peek({0}));
    pair.ranks[1].pop({0});
  }
  CHECK(!pair.ranks[1].peek({0}));
  CHECK(pair.ranks[0].try_send({1}, {}, piece));
}

TEST_CASE("two ranks that both send more than fits before they receive get through, in pieces") {
  two_mailboxes pair;
  std::vector<std::byte> whole = pattern(3 * tuning::network_backlog + 5);
  std::array<bool, 2> is_sent{};
  for (int turn = 0; turn < 20; ++turn) {
    int rank = turn % 2;
    if (is_sent.at(rank))
      pair.ranks.at(rank).peek({1 - rank, 9});
    else
      is_sent.at(rank) = pair.ranks.at(rank).try_send({1 - rank, 9}, {}, whole);
  }
  CHECK(pair.largest == tuning::step_bytes);
  for (int rank : {0, 1}) {
    std::optional<packet_view> arrived = pair.ranks.at(rank).peek({1 - rank, 9});
    REQUIRE(arrived);
    CHECK(std::ranges::equal(arrived->payload, whole));
  }
}

enum class path : std::uint8_t { connections, ucx };

/// One of two processes, with a real broker. It does nothing with what comes until `open`.
class process_end {
public:
  process_end(int self, path way, seconds lost_after) : peers{.where = two_hosts(self)} {
    job_.warn_after = seconds{0.5};
    job_.lost_after = lost_after;
    peers.control = std::make_unique<control_plane>(start_caf_broker, failure, "secret", self, 2);
    descriptor listener = listen_at({"127.0.0.1"});
    address = own_end(listener.get());
    peers.control->listen(std::move(listener));
    if (way == path::ucx)
      peers.fabric = start_ucx(1);
    auto keep = [this](auto& all, auto one) {
      std::scoped_lock lock{mutex_};
      all.push_back(std::move(one));
      changed_.notify_all();
    };
    links_.emplace(job_, peers, failure,
                   payload_links::recipients{
                       [=, this](int /*rank*/, data_message data) {
                         keep(packets_, std::get<owned_packet>(std::move(data)));
                       },
                       [=, this](payload_trouble news) { keep(troubles_, std::move(news)); }});
  }

  void learn_of(const process_end& other) {
    peers.endpoints = {other.address, other.address};
    if (peers.fabric)
      peers.network_addresses.assign(2, other.peers.fabric->address());
  }

  void open() {
    links_->open(bells_);
    router_ = std::jthread{[this](const std::stop_token& stop) {
      while (!stop.stop_requested())
        if (std::optional<connection_event> event = peers.control->next(seconds{0.01}))
          ++(links_->take(*event) ? taken : passed_on);
    }};
  }

  void close() {
    router_ = {};
    links_->close();
  }

  /// Returns whether the path has taken it.
  bool try_send(int tag, std::size_t bytes) {
    int self = peers.where.self();
    if (peers.fabric)
      return peers.fabric->try_send(self, {1 - self}, {.tag = tag}, pattern(bytes));
    links_->send(1 - self, {1 - self, owned_packet{{self}, {.tag = tag}, pattern(bytes)}});
    return true;
  }

  void send(int tag, std::size_t bytes) {
    while (!try_send(tag, bytes))
      std::this_thread::yield();
  }

  std::vector<owned_packet> await_packets(std::size_t count) { return await(packets_, count); }
  std::vector<payload_trouble> await_troubles(std::size_t count) { return await(troubles_, count); }

  internal_failure failure;
  cluster peers;
  endpoint address;
  std::atomic<int> taken{0};
  std::atomic<int> passed_on{0};

private:
  template <class T>
  std::vector<T> await(const std::vector<T>& all, std::size_t count) {
    std::unique_lock lock{mutex_};
    REQUIRE(changed_.wait_for(lock, seconds{30}, [&] { return all.size() >= count; }));
    return all;
  }

  join_settings job_;
  doorbells bells_{2};
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<owned_packet> packets_;
  std::vector<payload_trouble> troubles_;
  std::optional<payload_links> links_;
  std::jthread router_;
};

struct two_processes {
  explicit two_processes(path way, seconds lost_after = seconds{60})
      : sender(0, way, lost_after), receiver(1, way, lost_after) {
    sender.learn_of(receiver);
    receiver.learn_of(sender);
  }

  process_end sender;
  process_end receiver;
};

bool can_use_ucx() {
  if (!has_ucx_support())
    support::skip("the library was built without UCX");
  return has_ucx_support();
}

std::vector<path> all_paths() {
  return can_use_ucx() ? std::vector{path::connections, path::ucx} : std::vector{path::connections};
}

TEST_CASE("messages keep their order through the dial and through many windows") {
  two_processes job{path::connections};
  job.sender.open();
  job.receiver.open();
  constexpr int count = 200;
  auto size_of = [](int tag) { return tag % 5 == 0 ? tuning::step_bytes : std::size_t(tag); };
  for (int tag = 0; tag < count; ++tag)
    job.sender.send(tag, size_of(tag));
  int next = 0;
  for (const owned_packet& each : job.receiver.await_packets(count)) {
    CHECK(each.head.tag == next);
    CHECK(each.payload == pattern(size_of(next++)));
  }
  CHECK(job.sender.passed_on + job.receiver.passed_on == 0);
}

TEST_CASE("the broker is given no more than a window that the peer has not acknowledged") {
  two_processes job{path::connections};
  job.sender.open();
  for (int tag = 0; tag < 40; ++tag)
    job.sender.send(tag, tuning::step_bytes);
  job.sender.await_troubles(1);
  // The goodbye follows all that the broker has been given.
  job.sender.close();
  job.sender.peers.control.reset();
  std::size_t messages = 0;
  for (std::optional<connection_event> event;
       (event = job.receiver.peers.control->next(seconds{30})) &&
       !std::holds_alternative<disconnect>(event->what);)
    ++messages;
  CHECK(messages == 1 + tuning::connection_window / tuning::step_bytes);
}

TEST_CASE("a stall ends when the other process takes the payloads, though no rank reads them") {
  for (path way : all_paths()) {
    two_processes job{way};
    job.sender.open();
    bool is_sent = job.sender.try_send(0, 100);
    payload_trouble first = job.sender.await_troubles(1).front();
    CHECK(first.process == 1);
    CHECK(first.how == payload_trouble::stalled);
    CHECK(first.text.starts_with("payloads from process 0 to process 1 have not moved for 500 ms"));
    job.receiver.open();
    CHECK(job.sender.await_troubles(2)[1].how == payload_trouble::over);
    if (!is_sent)
      job.sender.send(0, 100);
    payload_path* fabric = job.sender.peers.fabric.get();
    while (fabric != nullptr && !fabric->exchange_receipts().empty())
      std::this_thread::yield();
  }
}

TEST_CASE("payloads that are never acknowledged fail after lost_after") {
  for (path way : all_paths()) {
    two_processes job{way, seconds{1}};
    job.sender.open();
    job.sender.try_send(0, 100);
    payload_trouble last = job.sender.await_troubles(2)[1];
    CHECK(last.how == payload_trouble::failed);
    CHECK(last.text.starts_with("payloads from process 0 to process 1 have not moved for 1 s"));
  }
}

TEST_CASE("a process that refuses the call is a failure at once, with its address") {
  two_processes job{path::connections};
  descriptor unheard{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  sockaddr any_port{.sa_family = AF_INET, .sa_data = {0, 0, 127, 0, 0, 1}};
  REQUIRE(bind(unheard.get(), &any_port, sizeof any_port) == 0);
  endpoint closed = job.sender.peers.endpoints[1] = own_end(unheard.get());
  job.sender.open();
  job.sender.send(0, 1);
  payload_trouble news = job.sender.await_troubles(1).front();
  CHECK(news.how == payload_trouble::failed);
  CHECK(news.text.find(closed.text() + ": Connection refused") != std::string::npos);
}

TEST_CASE("a peer that says goodbye is no trouble, whatever it was still to get") {
  two_processes job{path::connections};
  job.sender.open();
  job.sender.send(0, 1);
  REQUIRE(job.receiver.peers.control->next(seconds{30}));
  job.receiver.peers.control.reset();
  while (job.sender.taken == 0)
    std::this_thread::yield();
  job.sender.send(1, 1);
  job.sender.close();
  for (const payload_trouble& each : job.sender.await_troubles(0))
    CHECK(each.how != payload_trouble::failed);
  CHECK(job.sender.passed_on == 0);
}

TEST_CASE("payloads that reach another job are neither delivered nor acknowledged") {
  two_processes job{path::connections};
  ++job.receiver.peers.started_at;
  job.sender.open();
  job.receiver.open();
  job.sender.send(0, 1);
  CHECK(job.sender.await_troubles(1).front().how == payload_trouble::stalled);
  CHECK(job.receiver.await_packets(0).empty());
}

TEST_CASE("UCX starts with a user's segment size, and leaves no variable behind") {
  if (!can_use_ucx())
    return;
  for (const char* name : {"UCX_TCP_RX_SEG_SIZE", "UCX_TCP_TX_SEG_SIZE"}) {
    for (const char* size : {"16k", "1m"}) {
      support::scoped_variable chosen{name, size};
      CHECK_NOTHROW(start_ucx(1));
    }
  }
  for (const char* name : {"UCX_TLS", "UCX_MEM_EVENTS", "UCX_HANDLE_ERRORS", "UCX_TCP_CONN_NB"})
    CHECK(std::getenv(name) == nullptr);
}

/// How a process goes on once it has the other's address.
struct meeting {
  bool sends = false;
  int polls = 0;
  bool is_killed = false;
};

void meet_through_ucx(int self, const descriptor& other, meeting plan) {
  auto swap = [&](const std::string& own) {
    std::string theirs(4096, '\0');
    send(other.get(), own.data(), own.size(), MSG_NOSIGNAL);
    theirs.resize(std::max<ssize_t>(0, recv(other.get(), theirs.data(), theirs.size(), 0)));
    return theirs;
  };
  placement where = two_hosts(self);
  doorbells bells(2);
  internal_failure failure;
  std::unique_ptr<network> fabric = start_ucx(1);
  std::string address = swap(fabric->address());
  fabric->open(where, {address, address}, bells, failure, [](int, const std::string&) {});
  swap("ready");
  for (int poll = 0; poll < plan.polls; ++poll) {
    // This paces the two, so that their steps interleave.
    std::this_thread::sleep_for(std::chrono::microseconds{50});
    plan.sends = plan.sends && !fabric->try_send(self, {1 - self}, {}, pattern(8));
    std::vector<owned_packet> arrived;
    fabric->collect(self, arrived, nullptr);
  }
  if (plan.is_killed)
    raise(SIGKILL);
}

TEST_CASE("no process aborts when its peer is killed or leaves while UCX connects them") {
  if (!can_use_ucx())
    return;
  constexpr int steps = 16;
  for (int trial = 0; trial < 3 * 4 * steps; ++trial) {
    int polls = trial % steps;
    int senders = trial / steps % 3;
    int ending = trial / steps / 3;
    std::array plans{meeting{senders != 0, ending < 2 ? polls : 3 * steps},
                     meeting{senders != 1, polls, ending % 2 == 0}};
    std::array<int, 2> ends{};
    REQUIRE(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data()) == 0);
    std::array<pid_t, 2> children{};
    for (int self : {0, 1}) {
      descriptor own{ends.at(self)};
      children.at(self) = fork();
      if (children.at(self) == 0) {
        alarm(30);
        meet_through_ucx(self, own, plans.at(self));
        _exit(0);
      }
    }
    for (int self : {0, 1}) {
      int status = -1;
      waitpid(children.at(self), &status, 0);
      INFO("process ", self, " in trial ", trial);
      CHECK(status == (plans.at(self).is_killed ? SIGKILL : 0));
    }
  }
}

} // namespace
} // namespace actors::detail
