#include "cluster/payload_links.hpp"

namespace actors::detail {

namespace {

/// A process on another host. Where the hosts are alike, no two processes get the same.
int counterpart_in(const placement& where) {
  int process = where.self() + where.ranks_on_this_host() / where.own().ranks;
  while (where.at(process % where.process_count()).host == where.own().host)
    ++process;
  return process % where.process_count();
}

} // namespace

payload_links::payload_links(const join_settings& job, cluster& peers, internal_failure& failure,
                             recipients to)
    : peers_(peers), failure_(failure), to_(std::move(to)),
      stalls_(peers.where.self(), job.warn_after, job.lost_after),
      connections_(peers, failure, std::bind_front(&payload_links::report_failure, this)) {}

void payload_links::open(doorbells& bells) {
  if (!peers_.fabric)
    return;
  // A process that has no descriptor for UCX's call does not learn of that. It does of the
  // broker's.
  auto on_failure = [this](int process, const std::string& why) {
    report_failure(process, why);
    connections_.call(process);
  };
  peers_.fabric->open(peers_.where, std::move(peers_.network_addresses), bells, failure_,
                      on_failure);
  // UCX aborts if it has no descriptor when it first uses a device, so that must not come later.
  peers_.fabric->connect(counterpart_in(peers_.where));
  start_watching();
}

void payload_links::close() {
  std::unique_lock lock{mutex_};
  is_closed_ = true;
  std::jthread watcher = std::move(watcher_);
  lock.unlock();
  watcher = {};
  connections_.close();
  if (peers_.fabric)
    peers_.fabric->close();
}

void payload_links::send(int process, rank_delivery data) {
  if (failure_.has_occurred())
    return;
  start_watching();
  connections_.send(process, std::move(data));
}

// A failure here must not end the broker, which is to tell the other processes of it.
bool payload_links::take(connection_event& event) {
  auto* message = std::get_if<payload_message>(std::get_if<control_message>(&event.what));
  bool is_taken = true;
  failure_.guard(internal_failure::whole_process, "a connection for payloads", [&] {
    is_taken = connections_.take(event);
    if (is_taken && std::get_if<payload_greeting>(message) != nullptr)
      start_watching();
    if (auto* data = std::get_if<rank_delivery>(message);
        is_taken && data != nullptr && peers_.where.is_own(data->rank))
      to_.rank(data->rank, std::move(data->message));
  });
  return is_taken || message != nullptr;
}

void payload_links::start_watching() {
  std::scoped_lock lock{mutex_};
  if (!is_closed_ && !watcher_.joinable())
    watcher_ = std::jthread{[this](const std::stop_token& stop) { keep_watching(stop); }};
}

// It goes on after a failure: without its receipts, the peers would blame the network.
void payload_links::keep_watching(const std::stop_token& stop) {
  failure_.guard(internal_failure::whole_process, "the watch on payloads", [&] {
    std::mutex mutex;
    std::condition_variable_any never;
    std::unique_lock lock{mutex};
    auto last_look = std::chrono::steady_clock::now();
    while (!never.wait_for(lock, stop, payload_stalls::period,
                           [&] { return stop.stop_requested(); })) {
      auto now = std::chrono::steady_clock::now();
      failure_.guard(internal_failure::whole_process, "the watch on payloads",
                     [&] { look(now - std::exchange(last_look, now)); });
    }
  });
}

// A process that has failed itself may have lost the receipts, and so blames no other.
void payload_links::look(seconds passed) {
  std::array paths{connections_.exchange_receipts(), peers_.fabric
                                                         ? peers_.fabric->exchange_receipts()
                                                         : std::vector<awaited_receipt>{}};
  std::scoped_lock lock{mutex_};
  if (!is_closed_ && !failure_.has_occurred())
    for (payload_trouble& news : stalls_.look(passed, paths))
      to_.trouble(std::move(news));
}

void payload_links::report_failure(int process, const std::string& why) {
  std::scoped_lock lock{mutex_};
  if (!is_closed_ && !failure_.has_occurred())
    if (std::optional<payload_trouble> news = stalls_.fail(process, why))
      to_.trouble(std::move(*news));
}

} // namespace actors::detail
