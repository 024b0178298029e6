#include "cluster/payload_connections.hpp"

#include "transport/spare_descriptor.hpp"

#include <fmt/format.h>

namespace actors::detail {

namespace {

/// A dial that has no answer starts again after this long, and so notices a `close`.
constexpr seconds dial_time{1};
constexpr seconds redial_pause{0.1};

/// What a delivery takes of the window. Both ends must find the same.
std::size_t weight_of(const rank_delivery& data) {
  std::size_t bytes = 0;
  if (const auto* packet = std::get_if<owned_packet>(&data.message))
    bytes = packet->payload.size();
  else if (const auto* round = std::get_if<tally_message>(&data.message))
    bytes = round->inputs.size();
  return bytes + tuning::packet_overhead;
}

bool is_own_shortage(int error_number) {
  return error_number == EMFILE || error_number == ENFILE || error_number == ENOMEM ||
         error_number == ENOBUFS || error_number == EADDRNOTAVAIL;
}

/// An outage of the network counts as a stall, which has its own limit.
bool may_pass(int error_number) {
  return error_number == ETIMEDOUT || error_number == ENETUNREACH || error_number == EHOSTUNREACH ||
         error_number == ENETDOWN;
}

const payload_message* payload_in(const connection_event& event) {
  return std::get_if<payload_message>(std::get_if<control_message>(&event.what));
}

} // namespace

payload_connections::payload_connections(const cluster& peers, internal_failure& failure,
                                         failure_handler on_failure)
    : peers_(peers), failure_(failure), on_failure_(std::move(on_failure)) {}

void payload_connections::close() {
  std::unique_lock lock{mutex_};
  is_closed_ = true;
  std::map<int, outgoing> links = std::exchange(outgoing_, {});
  lock.unlock();
  for (auto& [process, link] : links)
    link.dialler.request_stop();
}

void payload_connections::call(int process) {
  std::scoped_lock lock{mutex_};
  if (!is_closed_)
    link_to(process);
}

void payload_connections::send(int process, rank_delivery data) {
  std::scoped_lock lock{mutex_};
  if (is_closed_)
    return;
  if (outgoing& link = link_to(process); !link.has_ended) {
    link.unsent.push_back(std::move(data));
    send_what_fits(link);
  }
}

// Each dial has a thread, so that a peer that does not answer holds up no other.
payload_connections::outgoing& payload_connections::link_to(int process) {
  auto [place, is_new] = outgoing_.try_emplace(process);
  if (is_new)
    place->second.dialler = std::jthread{[this, process](const std::stop_token& stop) {
      failure_.guard(internal_failure::whole_process, "a connection for payloads",
                     [&] { connect(process, stop); });
    }};
  return place->second;
}

void payload_connections::connect(int process, const std::stop_token& stop) {
  dialled call;
  for (;;) {
    call = dial(peers_.endpoints.at(process), dial_time);
    if (!may_pass(call.error_number) || stop.stop_requested())
      break;
    std::this_thread::sleep_for(redial_pause);
  }

  std::scoped_lock lock{mutex_};
  if (is_closed_)
    return;
  if (is_own_shortage(call.error_number))
    throw error{fmt::format("it cannot call process {}: {}", process, call.problem)};
  outgoing& link = outgoing_.at(process);
  if (!call.socket) {
    require_spare_descriptor("it cannot look up a host");
    end(link);
    on_failure_(process, unreachable_text(process, call.problem));
    return;
  }
  link.id = peers_.control->call(std::move(call.socket));
  called_processes_.emplace(link.id, process);
  peers_.control->send(link.id, payload_message{payload_greeting{peers_.started_at}});
  send_what_fits(link);
}

std::string payload_connections::unreachable_text(int process, std::string_view problem) const {
  return fmt::format("process {} cannot be reached at {}: {}; if it is running, set "
                     "ACTORS_ADVERTISE there to an address that the others can reach",
                     process, peers_.endpoints.at(process).text(), problem);
}

// After a failure here a message may be missing, and those that follow it would be misread.
void payload_connections::send_what_fits(outgoing& link) {
  for (; link.id != 0 && !link.unsent.empty() && !failure_.has_occurred() &&
         link.sent - link.acknowledged < tuning::connection_window;
       link.unsent.pop_front()) {
    link.sent += weight_of(link.unsent.front());
    failure_.guard(internal_failure::whole_process, "a connection for payloads", [&] {
      peers_.control->send(link.id, payload_message{std::move(link.unsent.front())});
    });
  }
}

void payload_connections::end(outgoing& link) {
  link.has_ended = true;
  link.unsent.clear();
}

// The end of an incoming connection is for its caller to report.
bool payload_connections::take(const connection_event& event) {
  std::scoped_lock lock{mutex_};
  if (auto called = called_processes_.find(event.from); called != called_processes_.end()) {
    if (!is_closed_)
      take_answer(called->second, event);
    return true;
  }
  const payload_message* message = payload_in(event);
  if (const auto* hello = std::get_if<payload_greeting>(message);
      hello != nullptr && hello->job_started_at == peers_.started_at)
    incoming_.try_emplace(event.from);
  auto caller = incoming_.find(event.from);
  if (caller == incoming_.end())
    return false;
  incoming& link = caller->second;
  if (const auto* data = std::get_if<rank_delivery>(message)) {
    link.received += weight_of(*data);
    if (link.received - link.acknowledged >= tuning::connection_window / 4)
      acknowledge(event.from, link);
  } else if (std::holds_alternative<disconnect>(event.what)) {
    incoming_.erase(caller);
  }
  return true;
}

void payload_connections::take_answer(int process, const connection_event& event) {
  outgoing& link = outgoing_.at(process);
  if (const auto* receipt = std::get_if<payload_receipt>(payload_in(event))) {
    link.acknowledged = receipt->bytes;
    send_what_fits(link);
  } else if (const auto* ended = std::get_if<disconnect>(&event.what)) {
    end(link);
    if (ended->why != disconnect::left)
      on_failure_(process, "their connection has broken");
  }
}

void payload_connections::acknowledge(connection_id id, incoming& link) {
  if (is_closed_ || link.acknowledged == link.received)
    return;
  peers_.control->send(id, payload_message{payload_receipt{link.received}});
  link.acknowledged = link.received;
}

std::vector<awaited_receipt> payload_connections::exchange_receipts() {
  std::scoped_lock lock{mutex_};
  for (auto& [id, link] : incoming_)
    acknowledge(id, link);
  std::vector<awaited_receipt> awaited;
  for (auto& [process, link] : outgoing_) {
    if (link.id == 0 && !link.has_ended) {
      awaited.push_back({process, 0, unreachable_text(process, "it does not answer")});
      continue;
    }
    // It has nothing left to do but to return.
    if (link.dialler.joinable())
      link.dialler.join();
    if (!link.has_ended && link.sent != link.acknowledged)
      awaited.push_back({process, link.acknowledged});
  }
  return awaited;
}

} // namespace actors::detail
