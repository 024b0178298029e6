// The layers under a job of several processes, without sockets or threads.

#include "cluster/connection.hpp"
#include "cluster/connection_table.hpp"
#include "cluster/join_check.hpp"

#include <doctest/doctest.h>

#include <random>

#include <sys/socket.h>
#include <sys/syscall.h>

namespace actors::detail {
namespace {

control_message on_its_way(peer_message message) {
  return link_message{relayed{.in = {}, .content = std::move(message)}};
}

template <class Message>
const Message& content_of(const control_message& message) {
  return std::get<Message>(
      std::get<peer_message>(std::get<relayed>(std::get<link_message>(message)).content));
}

control_message busy_reply() {
  auto outcome = std::make_shared<verdict>(
      verdict{.suspects = {1},
              .disputes = {{.communicator = "world", .parties = {{{1}, stance::returned}}}}});
  position where{
      .state = activity::waiting,
      .memberships = {{std::make_shared<communicator_info>(communicator_info{1, "world", {0, 1}}),
                       3, 2}},
      .calls = {{7, 1, 3, {.type = "f64", .label = "loss", .gives = {{1, 5}}}}},
      .awaited = {{7}},
      .since_phase = seconds{std::numeric_limits<double>::infinity()},
      .affected_by = outcome,
      .verdicts = {outcome}};
  return on_its_way(position_reply{1, 9, std::move(where)});
}

/// Two connections with their ends joined.
struct joined_connections {
  joined_connections(std::string_view callers_secret, std::string_view own_secret)
      : caller(connection::role::caller, key_from(callers_secret), theirs),
        called(connection::role::called, key_from(own_secret), ours) {}

  std::vector<control_message> carry() {
    std::vector<control_message> arrived;
    for (int turn = 0; turn < 4; ++turn) {
      std::ranges::move(called.receive(caller.take_output()), std::back_inserter(arrived));
      caller.receive(called.take_output());
    }
    return arrived;
  }

  verdict_registry theirs{1};
  verdict_registry ours{0};
  connection caller;
  connection called;
};

TEST_CASE("a position crosses a connection whole, and its verdict and communicator only once") {
  joined_connections both{"secret", "secret"};
  control_message sent = busy_reply();
  both.caller.send(sent);
  both.caller.send(on_its_way(status_reply{std::string(3'000'000, 'x')}));
  both.caller.send(sent);
  std::vector<control_message> arrived = both.carry();
  REQUIRE(arrived.size() == 3);
  auto position_in = [&](std::size_t at) { return content_of<position_reply>(arrived[at]).where; };
  position where = position_in(0);
  CHECK(where.calls.at(0).call.label == "loss");
  CHECK(where.calls.at(0).call.gives.at(1) == 5);
  CHECK(where.memberships.at(0).info->ranks == std::vector{0, 1});
  CHECK(std::isinf(where.since_phase.count()));
  CHECK(where.affected_by->suspects == std::vector{1});
  CHECK(where.affected_by == position_in(2).verdicts.at(0));
  CHECK(where.memberships.at(0).info == position_in(2).memberships.at(0).info);
  CHECK(content_of<status_reply>(arrived[1]).text.size() == 3'000'000);
}

TEST_CASE("a connection refuses another secret, a replayed proof and an oversized frame") {
  CHECK_THROWS_WITH(joined_connections("secret", "Secret").carry(), "it has another secret");

  joined_connections first{"secret", "secret"};
  std::string recorded = first.caller.take_output();
  first.caller.receive(first.called.take_output());
  recorded += first.caller.take_output();
  CHECK_THROWS_WITH(joined_connections("secret", "secret").called.receive(recorded),
                    "it has another secret");

  first.called.receive(recorded);
  REQUIRE(first.called.is_open());
  CHECK_THROWS_WITH(first.called.receive("\xff\xff\xff\x7f"), "an oversized control message");
}

/// Keeps what a connection table writes on its one connection.
struct recording_broker final : control_broker {
  void send(broker_message /*message*/) override {}
  bool has_died() const override { return false; }
  void listen(descriptor /*listener*/) override {}
  int adopt(descriptor /*connection*/) override { return -1; }
  void write(int /*connection*/, std::string_view bytes) override { written += bytes; }

  std::string written;
};

TEST_CASE("a process that leaves does not wait to see whether those that hang up have died") {
  std::vector<connection_event> events;
  bool has_left = false;
  recording_broker sockets;
  connection_table leaver{
      key_from("secret"),
      0,
      2,
      {.on_event = [&](connection_event event) { events.push_back(std::move(event)); },
       .on_left = [&] { has_left = true; }}};
  leaver.attach(sockets);
  leaver.receive(add_connection{1, std::make_shared<descriptor>()});
  verdict_registry verdicts{1};
  connection peer{connection::role::called, key_from("secret"), verdicts};
  for (int turn = 0; turn < 4; ++turn) {
    peer.receive(std::exchange(sockets.written, {}));
    leaver.on_data(-1, peer.take_output());
  }
  auto process =
      std::make_shared<descriptor>(static_cast<int>(syscall(SYS_pidfd_open, getpid(), 0)));
  leaver.receive(watch_peer{1, process});
  leaver.receive(leave_peers{});
  CHECK(!has_left);
  leaver.on_closed(-1);
  CHECK(has_left);
  REQUIRE(events.size() == 1);
  CHECK(std::get<disconnect>(events.front().what).why == disconnect::left);
}

TEST_CASE("a connection that is accepted after all were dropped is shut too") {
  std::array<int, 2> ends{};
  REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()) == 0);
  descriptor accepted{ends[0]};
  descriptor caller{ends[1]};
  recording_broker sockets;
  connection_table leaver{key_from("secret"), 0, 2, {}};
  leaver.attach(sockets);
  leaver.receive(drop_peers{});
  leaver.on_accepted(accepted.get());
  char byte = 0;
  CHECK(read(accepted.get(), &byte, 1) == 0);
  CHECK(sockets.written.empty());
}

TEST_CASE("a damaged message is refused or read, and never more") {
  verdict_registry senders{1};
  std::vector<std::string> samples;
  for (const control_message& each :
       {busy_reply(), control_message{directory{"job", {profile{.cores = {0, 1}}}}},
        control_message{rank_delivery{
            0, owned_packet{.from = {}, .head = {}, .payload = std::vector<std::byte>(9)}}},
        control_message{rank_delivery{0, gpu_message{1, gpu_message::hello{{0, 1}, "a", "b"}}}}})
    samples.push_back(codec{senders}.encode(each));
  std::mt19937 random{1};
  int refused = 0;
  constexpr int trials = 20'000;
  for (int trial = 0; trial < trials; ++trial) {
    std::string bytes = samples[trial % samples.size()];
    for (auto changes = 1 + random() % 3; changes > 0; --changes)
      bytes[random() % bytes.size()] = static_cast<char>(random());
    bytes.resize(trial % 8 == 0 ? random() % bytes.size() : bytes.size());
    try {
      verdict_registry known{0};
      codec{known}.decode(bytes);
    } catch (const error&) {
      ++refused;
    }
  }
  CHECK(refused > trials / 8);
  CHECK(refused < trials);
}

TEST_CASE("a process of another protocol version is named, though its profile cannot be read") {
  std::string facts = codec::encode_profile({.ranks = 2});
  join_check roll{{.process = 0, .processes = 3, .profile = facts}};
  roll.add({.version = protocol_version + 1, .process = 1, .processes = 3, .profile = "?"});
  roll.add({.process = 2, .processes = 3, .profile = facts});
  denial refused = roll.trouble().value_or(denial{});
  CHECK(refused.suspects == std::vector{2, 3});
  CHECK(refused.report.starts_with("ranks 2-3 started with another protocol version"));
}

} // namespace
} // namespace actors::detail
