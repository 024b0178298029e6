#include "cluster/connection_table.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

namespace actors::detail {

namespace {

/// How long a connection may take to prove itself.
constexpr seconds handshake_time{10};

/// More than pings alone could bring in one tick.
constexpr std::size_t busy_bytes = std::size_t{64} << 10U;

constexpr std::size_t spare_strangers = 64;

} // namespace

bool has_exited(const descriptor& process, std::chrono::milliseconds limit) {
  pollfd watched{process.get(), POLLIN, 0};
  return poll(&watched, 1, static_cast<int>(limit.count())) > 0;
}

connection_table::connection_table(const job_key& key, int process, int processes, handlers tell)
    : key_(key), most_strangers_(static_cast<std::size_t>(processes) + spare_strangers),
      tell_(std::move(tell)), verdicts_(process) {
  verdicts_.on_arrival = tell_.on_verdict;
}

void connection_table::receive(broker_message message) {
  std::visit([this](const auto& each) { on(each); }, message);
}

void connection_table::on(const accept_connections& order) {
  sockets_->listen(order.listener ? std::move(*order.listener) : descriptor{});
}

// The broker outlives a payload that finds no memory, so that it can tell the peers why. The
// connection falls silent, since what follows the gap would be misread.
void connection_table::on(const send_to_peer& order) {
  if (!std::holds_alternative<payload_message>(order.message)) {
    send(order.id, order.message);
    return;
  }
  auto found = sockets_by_id_.find(order.id);
  if (found == sockets_by_id_.end() || entries_.at(found->second).has_ended)
    return;
  try {
    send(order.id, order.message);
  } catch (const std::bad_alloc&) {
    entries_.at(found->second).has_ended = true;
    tell_.on_shortage();
  }
}

void connection_table::add(int socket, connection_id id, connection::role side) {
  sockets_by_id_[id] = socket;
  entry& added =
      entries_.emplace(socket, entry{.id = id, .wire = {side, key_, verdicts_}, .added_at = now_})
          .first->second;
  if (has_dropped_all_)
    shut(socket, added);
  else
    flush(socket, added);
}

// Strangers cannot use up the descriptors: the oldest makes way.
void connection_table::on_accepted(int socket) {
  fcntl(socket, F_SETFD, FD_CLOEXEC);
  std::size_t strangers = 0;
  for (auto [id, each] : sockets_by_id_)
    if (entry& one = entries_.at(each);
        id < 0 && !one.wire.is_open() && !one.has_ended && ++strangers >= most_strangers_)
      drop(each, one, disconnect::unanswered);
  add(socket, --last_accepted_, connection::role::called);
}

void connection_table::on(const add_connection& order) {
  add(sockets_->adopt(std::move(*order.socket)), order.id, connection::role::caller);
}

void connection_table::on_data(int socket, std::string_view bytes) {
  entry& one = entries_.at(socket);
  if (one.has_ended)
    return;
  std::vector<control_message> messages;
  try {
    messages = one.wire.receive(bytes);
  } catch (const error&) {
    drop(socket, one, one.wire.is_open() ? disconnect::broken : disconnect::rejected);
    return;
  } catch (const std::bad_alloc&) {
    one.has_ended = true;
    tell_.on_shortage();
    return;
  }
  flush(socket, one);
  one.arrived += bytes.size();
  for (control_message& each : messages) {
    if (std::holds_alternative<goodbye>(each))
      drop(socket, one, disconnect::left);
    else
      tell_.on_event({one.id, std::move(each)});
  }
}

void connection_table::on_closed(int socket) {
  auto closed = entries_.extract(socket);
  if (!closed)
    return;
  entry& one = closed.mapped();
  sockets_by_id_.erase(one.id);
  if (!one.wire.is_open())
    end(one, {one.wire.awaits_proof() ? disconnect::rejected : disconnect::unanswered});
  else if (is_leaving_)
    end(one, {disconnect::left});
  else
    end(one, {disconnect::closed, one.process});
}

void connection_table::on(const check_peers& /*order*/) {
  auto reading = std::chrono::steady_clock::now();
  seconds passed = reading - std::exchange(last_tick_, reading);
  now_ += std::min<seconds>(passed, 2 * tick_length);
  for (auto& [socket, one] : entries_)
    if (!one.has_ended)
      look_after(socket, one);
}

void connection_table::look_after(int socket, entry& one) {
  if (!one.wire.is_open() && one.id < 0 && now_ - one.added_at > handshake_time)
    drop(socket, one, disconnect::unanswered);
  if (!one.is_watched)
    return;
  // A child that the process forked may be keeping its connection open. What it has sent is still
  // read.
  if (one.process && has_exited(*one.process))
    shutdown(socket, SHUT_RD);
  // Pings and their answers may be queued behind a long message, which shows as much by moving.
  if (std::exchange(one.arrived, 0) > busy_bytes) {
    send(one.id, link_message{pong{}});
    tell_.on_event({one.id, link_message{pong{}}});
  }
}

void connection_table::send(connection_id id, const control_message& message) {
  auto found = sockets_by_id_.find(id);
  if (found == sockets_by_id_.end())
    return;
  entry& one = entries_.at(found->second);
  one.wire.send(message);
  flush(found->second, one);
}

void connection_table::flush(int socket, entry& one) {
  if (std::string bytes = one.wire.take_output(); !bytes.empty())
    sockets_->write(socket, bytes);
}

void connection_table::on(const watch_peer& order) {
  if (auto found = sockets_by_id_.find(order.id); found != sockets_by_id_.end()) {
    entry& one = entries_.at(found->second);
    one.is_watched = true;
    one.process = order.process;
  }
}

void connection_table::end(entry& one, disconnect how) {
  // Nobody needs to hear of a stranger.
  if (!std::exchange(one.has_ended, true) && (one.wire.is_open() || one.id > 0))
    tell_.on_event({one.id, std::move(how)});
  finish_leaving();
}

// The broker then reads the end of the connection, and closes it.
void connection_table::drop(int socket, entry& one, disconnect::cause why) {
  shutdown(socket, SHUT_RDWR);
  end(one, {why});
}

void connection_table::on(const leave_peers& /*order*/) {
  is_leaving_ = true;
  for (const auto& [socket, one] : entries_)
    if (one.wire.is_open() && !one.has_ended)
      send(one.id, goodbye{});
  finish_leaving();
}

void connection_table::finish_leaving() {
  if (is_leaving_ && std::ranges::all_of(entries_, [](const auto& each) {
        return each.second.has_ended || !each.second.wire.is_open();
      }))
    tell_.on_left();
}

void connection_table::on(const drop_peers& /*order*/) {
  has_dropped_all_ = true;
  for (auto& [socket, one] : entries_)
    shut(socket, one);
}

void connection_table::shut(int socket, entry& one) {
  shutdown(socket, SHUT_RDWR);
  one.has_ended = true;
}

} // namespace actors::detail
