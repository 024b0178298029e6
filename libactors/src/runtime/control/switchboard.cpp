#include "runtime/control/switchboard.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

namespace actors::detail {

namespace {

/// How long a connection may take to prove itself.
constexpr seconds handshake_time{10};

/// How long a peer that the network has failed gets to be found dead, which says more.
constexpr seconds distrust_time{2};

constexpr int heartbeats_per_limit = 6;
constexpr std::size_t spare_strangers = 64;

/// A process's connections close a moment before it is gone.
constexpr int exit_milliseconds = 300;

bool has_exited(const descriptor& process, int milliseconds = 0) {
  pollfd watched{process.get(), POLLIN, 0};
  return process && poll(&watched, 1, milliseconds) > 0;
}

} // namespace

switchboard::switchboard(const job_key& key, int process, int processes, handler on_event)
    : key_(key), most_strangers_(static_cast<std::size_t>(processes) + spare_strangers),
      on_event_(std::move(on_event)), verdicts_(process) {}

void switchboard::add(int connection, line_id id, line::role side) {
  connections_[id] = connection;
  entry& added =
      entries_
          .emplace(connection, entry{.id = id, .wire = {side, key_, verdicts_}, .heard_at = now_})
          .first->second;
  flush(connection, added);
}

// Strangers cannot use up the descriptors: the oldest makes way.
void switchboard::on_accepted(int connection) {
  fcntl(connection, F_SETFD, FD_CLOEXEC);
  std::size_t strangers = 0;
  for (auto [id, each] : connections_)
    if (entry& one = entries_.at(each);
        id < 0 && !one.wire.is_open() && !one.has_ended && ++strangers >= most_strangers_)
      drop(each, one, hangup::unanswered);
  add(connection, --last_accepted_, line::role::called);
}

void switchboard::call(line_id id, descriptor connection) {
  add(sockets_->adopt(std::move(connection)), id, line::role::caller);
}

void switchboard::on_data(int connection, std::string_view bytes) {
  entry& one = entries_.at(connection);
  if (one.has_ended)
    return;
  std::vector<control_message> messages;
  try {
    messages = one.wire.receive(bytes);
  } catch (const std::exception&) {
    drop(connection, one, one.wire.is_open() ? hangup::broken : hangup::rejected);
    return;
  }
  flush(connection, one);
  if (one.wire.is_open())
    one.heard_at = now_;
  if (std::exchange(one.is_in_lull, false))
    on_event_({one.id, lull{}});
  for (control_message& each : messages) {
    if (std::holds_alternative<goodbye>(each))
      drop(connection, one, hangup::left);
    else if (!std::holds_alternative<heartbeat>(each))
      on_event_({one.id, std::move(each)});
  }
}

void switchboard::on_closed(int connection) {
  auto closed = entries_.extract(connection);
  if (!closed)
    return;
  entry& one = closed.mapped();
  connections_.erase(one.id);
  bool may_be_excluded =
      now_ < unsure_until_ || std::chrono::steady_clock::now() - last_tick_ > lost_after_ / 2;
  if (!one.wire.is_open())
    end(one, one.wire.awaits_proof() ? hangup::rejected : hangup::unanswered);
  else if (on_left_)
    end(one, hangup::left);
  else if (one.process && !one.has_ended)
    end(one, has_exited(one.process, exit_milliseconds) ? hangup::died : hangup::broken);
  else
    end(one, may_be_excluded || one.is_in_lull ? hangup::broken : hangup::closed);
}

void switchboard::on_tick() {
  auto reading = std::chrono::steady_clock::now();
  seconds passed = reading - std::exchange(last_tick_, reading);
  if (passed > lost_after_ / 2)
    unsure_until_ = now_ + lost_after_;
  now_ += std::min<seconds>(passed, 2 * tick_length);
  for (auto& [connection, one] : entries_)
    if (!one.has_ended)
      look_after(connection, one);
}

void switchboard::look_after(int connection, entry& one) {
  seconds silence = now_ - one.heard_at;
  if (!one.wire.is_open() && one.id < 0 && silence > handshake_time)
    drop(connection, one, hangup::unanswered);
  if (!one.is_watched)
    return;
  // A child that the process forked may be keeping its connection open.
  if (has_exited(one.process)) {
    drop(connection, one, hangup::died);
  } else if (silence > lost_after_ || now_ - one.distrusted_at.value_or(now_) > distrust_time) {
    end(one, hangup::silent);
  } else {
    if (silence > warn_after_ && !std::exchange(one.is_in_lull, true))
      on_event_({one.id, lull{silence}});
    if (now_ - one.spoke_at >= warn_after_ / (heartbeats_per_limit / 2.0))
      send(one.id, heartbeat{});
  }
}

void switchboard::send(line_id id, const control_message& message) {
  auto found = connections_.find(id);
  if (found == connections_.end())
    return;
  entry& one = entries_.at(found->second);
  one.wire.send(message);
  one.spoke_at = now_;
  flush(found->second, one);
}

void switchboard::flush(int connection, entry& one) {
  if (std::string bytes = one.wire.take_output(); !bytes.empty())
    sockets_->write(connection, bytes);
}

void switchboard::watch(line_id id, descriptor process, seconds warn_after, seconds lost_after) {
  lost_after_ = std::max<seconds>(lost_after, heartbeats_per_limit * tick_length);
  warn_after_ =
      std::clamp<seconds>(warn_after, heartbeats_per_limit / 2 * tick_length, lost_after_ / 2);
  if (auto found = connections_.find(id); found != connections_.end()) {
    entry& one = entries_.at(found->second);
    one.is_watched = true;
    one.heard_at = now_;
    one.process = std::move(process);
  }
}

void switchboard::distrust(line_id id) {
  if (auto found = connections_.find(id); found != connections_.end()) {
    std::optional<seconds>& since = entries_.at(found->second).distrusted_at;
    since = since.value_or(now_);
  }
}

void switchboard::end(entry& one, hangup::cause why) {
  // Nobody needs to hear of a stranger.
  if (!std::exchange(one.has_ended, true) && (one.wire.is_open() || one.id > 0))
    on_event_({one.id, hangup{why}});
  finish_leaving();
}

// The broker then reads the end of the connection, and closes it.
void switchboard::drop(int connection, entry& one, hangup::cause why) {
  shutdown(connection, SHUT_RDWR);
  end(one, why);
}

void switchboard::leave(std::function<void()> on_done) {
  on_left_ = std::move(on_done);
  for (const auto& [connection, one] : entries_)
    if (one.wire.is_open() && !one.has_ended)
      send(one.id, goodbye{});
  finish_leaving();
}

void switchboard::finish_leaving() {
  if (on_left_ && std::ranges::all_of(entries_, [](const auto& each) {
        return each.second.has_ended || !each.second.wire.is_open();
      }))
    std::exchange(on_left_, nullptr)();
}

void switchboard::drop_all() {
  on_left_ = nullptr;
  for (auto& [connection, one] : entries_)
    drop(connection, one, hangup::left);
}

} // namespace actors::detail
