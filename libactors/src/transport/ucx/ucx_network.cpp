// Packets between hosts, as UCX's active messages. A process has one worker, which is driven by
// whichever rank is polling, and otherwise by a thread that minds it.
//
// UCX never holds on to a caller's buffer, so a rank can leave a call at once when a peer is lost.
// A packet is copied only if UCX cannot take it at once, or if no rank is waiting for it.
//
// Two processes connect when one first has a packet for the other. UCX then exchanges messages of
// its own, and 1.13 aborts the process if the peer dies while one of those waits for a connection.
// So each end first makes its endpoint, waits until that is connected, and sends a greeting, which
// is too short to need that exchange. Packets go once both have greeted.

#include "actors/call_info.hpp"
#include "actors/operators.hpp"
#include "protocol/text.hpp"
#include "reduce/copy.hpp"
#include "transport/network.hpp"
#include "transport/spare_descriptor.hpp"
#include "transport/ucx/outgoing_payload.hpp"
#include "transport/ucx/ucx_api.hpp"

#include <fmt/format.h>

#include <condition_variable>
#include <list>
#include <map>
#include <mutex>
#include <thread>

#include <poll.h>

namespace actors::detail {

namespace {

class ucx_network final : public network {
public:
  explicit ucx_network(std::size_t peers)
      : ucx_(ucx_api::load()), worker_(ucx_.start_worker(peers)) {
    ucx_.check(ucx_.ucp_worker_get_efd(worker(), &events_), "wait for events");

    ucp_am_handler_param_t handler{};
    handler.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_CB |
                         UCP_AM_HANDLER_PARAM_FIELD_ARG;
    handler.cb = on_arrival;
    handler.arg = this;
    ucx_.check(ucx_.ucp_worker_set_am_recv_handler(worker(), &handler), "receive messages");
    ucx_.check(ucx_.ucp_dt_create_generic(&outgoing_payload::operations, nullptr, &payload_type_),
               "make a datatype");
  }

  ~ucx_network() override {
    close();
    ucx_.ucp_dt_destroy(payload_type_);
  }

  std::string address() const override {
    ucp_address_t* own = nullptr;
    std::size_t length = 0;
    ucx_.check(ucx_.ucp_worker_get_address(worker(), &own, &length), "give its address");
    std::string bytes{reinterpret_cast<const char*>(own), length};
    ucx_.ucp_worker_release_address(worker(), own);
    return bytes;
  }

  void open(const placement& where, std::vector<std::string> addresses, doorbells& bells,
            internal_failure& failure, failure_handler on_failure) override {
    where_ = &where;
    bells_ = &bells;
    failure_ = &failure;
    on_failure_ = std::move(on_failure);
    inboxes_.resize(static_cast<std::size_t>(where.own().ranks));
    addresses_ = std::move(addresses);
    peers_by_process_.resize(addresses_.size());
    progress_thread_ = std::thread{[this] { keep_progressing(); }};
  }

  void connect(int process) override {
    std::scoped_lock lock{mutex_};
    peer_of(where_->at(process).first_rank);
    progress();
  }

  // A body ends only when all ranks have, so whatever is still under way is for nobody.
  void close() override {
    std::unique_lock lock{mutex_};
    if (std::exchange(is_closed_, true))
      return;
    wake_progress_thread_.notify_one();
    ucx_.ucp_worker_signal(worker());
    lock.unlock();
    if (progress_thread_.joinable())
      progress_thread_.join();
    for (const peer& each : peers_)
      if (each.flush != nullptr)
        ucx_.ucp_request_free(each.flush);
    // The endpoints go with the worker. If one went before it, UCX would make another to answer a
    // late message of the peer's, and wait for its connection.
    worker_.handle.reset();
  }

  bool try_send(int from, route to, const envelope& head,
                std::span<const std::byte> payload) override {
    std::scoped_lock lock{mutex_};
    // The answer to a cancellation can outlast its job.
    if (is_closed_)
      return true;
    peer& target = peer_of(to.peer);
    // Nothing is owed to a peer that is out of reach: the verdict will end the call.
    if (target.has_failed)
      return true;
    if (target.backlog >= tuning::network_backlog || !target.is_ready) {
      target.is_full = true;
      progress_for_rank();
      return false;
    }
    send(target, {target.sent, from, to.peer, to.lane, head}, payload);
    ++target.sent;
    return true;
  }

  void collect(int rank, std::vector<owned_packet>& arrived, awaited_packet* awaited) override {
    std::scoped_lock lock{mutex_};
    std::vector<owned_packet>& inbox = inbox_of(rank);
    if (inbox.empty() && !is_closed_) {
      waiter_ = {rank, awaited};
      progress_for_rank();
      waiter_ = {};
    }
    arrived.swap(inbox);
  }

  void rest() override {
    std::scoped_lock lock{mutex_};
    is_wanted_ = true;
    wake_progress_thread_.notify_one();
  }

  std::vector<awaited_receipt> exchange_receipts() override {
    std::scoped_lock lock{mutex_};
    std::vector<awaited_receipt> awaited;
    if (is_closed_)
      return awaited;
    for (peer& each : peers_) {
      if (each.has_failed)
        continue;
      if (each.is_ready && each.receipted != each.received) {
        send(each, {each.received, where_->own().first_rank, no_rank, 0, {}}, {});
        each.receipted = each.received;
      }
      if (!each.is_ready && each.is_full)
        awaited.push_back({each.process, 0, "UCX does not connect; " + advice()});
      else if (each.acknowledged != each.sent)
        awaited.push_back({each.process, each.acknowledged + 1});
    }
    return awaited;
  }

private:
  struct header {
    /// Counts the packets between two processes, which UCX may deliver out of order. In a receipt,
    /// how many have arrived.
    std::uint64_t number;
    int from;
    /// `no_rank` in a receipt.
    int to;
    communicator_id lane;
    envelope head;
  };

  struct peer {
    ucx_network* owner;
    int process;
    ucp_ep_h endpoint = nullptr;
    /// The request that ends when the endpoint is connected.
    void* flush = nullptr;
    bool has_greeted = false;
    bool is_greeted = false;
    /// Both have happened, or the endpoint has failed.
    bool is_ready = false;
    bool has_failed = false;
    bool is_full = false;
    std::size_t backlog = 0;
    /// The packets to it, and how many of those its receipts have covered.
    std::uint64_t sent = 0;
    std::uint64_t acknowledged = 0;
    /// The same from it.
    std::uint64_t received = 0;
    std::uint64_t receipted = 0;
    /// The packets that have overtaken another, each with its recipient.
    std::map<std::uint64_t, std::pair<int, owned_packet>> ahead = {};
  };

  /// The rank that is driving the worker.
  struct waiter {
    int rank = no_rank;
    awaited_packet* awaited = nullptr;
  };

  struct outgoing {
    std::size_t weight() const { return sizeof(outgoing) + payload.bytes().size(); }

    peer* target = nullptr;
    header front{};
    outgoing_payload payload;
    std::list<outgoing>::iterator place;
  };

  static std::string advice() { return "choose a device in UCX_NET_DEVICES, or set ACTORS_UCX=0"; }

  ucp_worker_h worker() const { return worker_.handle.get(); }

  peer& peer_of(int rank) {
    int process = where_->process_of(rank);
    peer*& known = peers_by_process_[process];
    if (known == nullptr) [[unlikely]] {
      known = connecting_.emplace_back(&peers_.emplace_back(peer{this, process}));
      wake_if_asleep();
    }
    return *known;
  }

  // The first packet sets off UCX's own exchange, which must not have to wait behind others.
  void send(peer& target, const header& front, std::span<const std::byte> payload) {
    if (target.sent == 0 || !try_send_at_once(target, front, payload))
      send_through_callbacks(target, front, payload);
  }

  // UCX does this only for what it calls a short message, which over TCP is up to a segment. That
  // goes from the caller's memory to the socket, and UCX copies just what the socket does not take.
  bool try_send_at_once(peer& target, const header& front, std::span<const std::byte> payload) {
    ucp_request_param_t how{};
    how.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS | UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL;
    how.flags = UCP_AM_SEND_FLAG_EAGER;
    ucs_status_ptr_t outcome = ucx_.ucp_am_send_nbx(target.endpoint, 0, &front, sizeof front,
                                                    payload.data(), payload.size(), &how);
    ucs_status_t status = UCS_PTR_STATUS(outcome);
    if (status != UCS_OK && status != UCS_ERR_NO_RESOURCE)
      fail(target, status);
    return status != UCS_ERR_NO_RESOURCE;
  }

  void send_through_callbacks(peer& target, const header& front,
                              std::span<const std::byte> payload) {
    if (spares_.empty())
      spares_.emplace_back();
    outgoing& packet = spares_.front();
    packet.target = &target;
    packet.front = front;
    packet.payload.borrow(payload);

    ucp_request_param_t how{};
    how.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA |
                       UCP_OP_ATTR_FIELD_FLAGS | UCP_OP_ATTR_FIELD_DATATYPE;
    how.datatype = payload_type_;
    how.flags = UCP_AM_SEND_FLAG_EAGER;
    how.cb.send = on_sent;
    how.user_data = &packet;
    if (request_of(target, ucx_.ucp_am_send_nbx(target.endpoint, 0, &packet.front,
                                                sizeof packet.front, &packet.payload, 1, &how)) !=
        nullptr) {
      packet.payload.detach();
      target.backlog += packet.weight();
      packet.place = spares_.begin();
      in_flight_.splice(in_flight_.end(), spares_, packet.place);
      // The rank may be done with its call, and not poll again.
      wake_if_asleep();
    }
  }

  /// Takes the next steps towards a ready peer, and returns whether there are no more.
  bool try_connect(peer& target) {
    if (target.endpoint == nullptr && !target.has_failed)
      make_endpoint(target);
    if (target.flush != nullptr) {
      ucs_status_t status = ucx_.ucp_request_check_status(target.flush);
      if (status == UCS_INPROGRESS)
        return false;
      ucx_.ucp_request_free(std::exchange(target.flush, nullptr));
      if (status != UCS_OK)
        fail(target, status);
    }
    if (!target.has_failed && !std::exchange(target.is_greeted, true))
      greet(target);
    if (!target.has_failed && !target.has_greeted)
      return false;
    target.is_ready = true;
    note_room(target);
    return true;
  }

  void greet(peer& target) {
    ucp_request_param_t plainly{};
    if (void* request =
            request_of(target, ucx_.ucp_am_send_nbx(target.endpoint, 0, &where_->own().first_rank,
                                                    sizeof(int), nullptr, 0, &plainly)))
      ucx_.ucp_request_free(request);
  }

  /// The request that an operation has returned, or null if that is over.
  void* request_of(peer& target, ucs_status_ptr_t outcome) {
    if (!UCS_PTR_IS_ERR(outcome))
      return outcome;
    fail(target, UCS_PTR_STATUS(outcome));
    return nullptr;
  }

  void make_endpoint(peer& target) {
    ucp_ep_params_t wanted{};
    wanted.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                        UCP_EP_PARAM_FIELD_ERR_HANDLER;
    wanted.address = reinterpret_cast<const ucp_address_t*>(addresses_[target.process].data());
    wanted.err_mode = UCP_ERR_HANDLING_MODE_PEER;
    wanted.err_handler = {[](void* whose, ucp_ep_h /*endpoint*/, ucs_status_t status) {
                            auto& failed = *static_cast<peer*>(whose);
                            failed.owner->fail(failed, status);
                          },
                          &target};
    ucp_request_param_t plainly{};
    if (ucs_status_t status = ucx_.ucp_ep_create(worker(), &wanted, &target.endpoint))
      fail(target, status);
    else
      target.flush = request_of(target, ucx_.ucp_ep_flush_nbx(target.endpoint, &plainly));
  }

  /// No exception may pass through UCX.
  template <class Work>
  void guard(Work work) {
    failure_->guard(internal_failure::whole_process, "the network", work);
  }

  void fail(peer& target, ucs_status_t status) {
    if (std::exchange(target.has_failed, true) || is_closed_)
      return;
    note_room(target);
    guard([&] {
      if (!target.is_ready)
        require_spare_descriptor("UCX cannot connect");
      if (status == UCS_ERR_NO_MEMORY)
        ucx_.check(status, "send");
      on_failure_(target.process,
                  fmt::format("UCX says {}{}", in_quotes(ucx_.ucs_status_string(status)),
                              target.is_ready ? "" : "; " + advice()));
    });
  }

  static void on_sent(void* request, ucs_status_t status, void* whose) {
    auto& packet = *static_cast<outgoing*>(whose);
    peer& target = *packet.target;
    ucx_network& self = *target.owner;
    self.ucx_.ucp_request_free(request);
    if (status != UCS_OK)
      self.fail(target, status);
    target.backlog -= packet.weight();
    self.spares_.splice(self.spares_.begin(), self.in_flight_, packet.place);
    self.note_room(target);
  }

  void note_room(peer& target) {
    if (std::exchange(target.is_full, false) && !is_closed_)
      for (int index = 0; index < where_->own().ranks; ++index)
        (*bells_)[where_->own().first_rank + index].ring();
  }

  static ucs_status_t on_arrival(void* whose, const void* front, std::size_t front_length,
                                 void* data, std::size_t length,
                                 const ucp_am_recv_param_t* /*how*/) {
    auto& self = *static_cast<ucx_network*>(whose);
    const auto* bytes = static_cast<const std::byte*>(front);
    if (!self.is_closed_)
      self.guard([&] {
        if (front_length == sizeof(header))
          self.accept(load_element<header>(bytes), {static_cast<const std::byte*>(data), length});
        else if (front_length == sizeof(int))
          self.accept_greeting(load_element<int>(bytes));
      });
    return UCS_OK;
  }

  bool is_rank(int number) const { return number >= 0 && number < where_->size(); }

  void accept_greeting(int from) {
    if (is_rank(from))
      peer_of(from).has_greeted = true;
  }

  void accept(const header& front, std::span<const std::byte> payload) {
    if (!is_rank(front.from))
      return;
    peer& source = peer_of(front.from);
    if (front.to == no_rank)
      source.acknowledged = std::max(source.acknowledged, front.number);
    if (!where_->is_own(front.to))
      return;
    route from{front.from, front.lane};
    if (front.number == source.received && is_awaited(front.to, from) && !front.head.continues &&
        waiter_.awaited->read({front.head, payload})) {
      ++source.received;
    } else {
      source.ahead.try_emplace(front.number, front.to,
                               owned_packet{from, front.head, copy_of(payload)});
    }
    for (; auto next = source.ahead.extract(source.received); ++source.received) {
      auto& [rank, packet] = next.mapped();
      inbox_of(rank).push_back(std::move(packet));
      (*bells_)[rank].ring();
    }
  }

  std::vector<owned_packet>& inbox_of(int rank) {
    return inboxes_[rank - where_->own().first_rank];
  }

  /// Whether `rank` is polling for the next packet on that route, and has none before it.
  bool is_awaited(int rank, route from) {
    return waiter_.rank == rank && waiter_.awaited != nullptr && waiter_.awaited->wants(from) &&
           inbox_of(rank).empty();
  }

  /// Returns whether there may be more to do at once.
  bool progress() {
    bool has_moved = ucx_.ucp_worker_progress(worker()) != 0;
    if (!connecting_.empty()) [[unlikely]]
      std::erase_if(connecting_, [this](peer* each) { return try_connect(*each); });
    return has_moved;
  }

  void progress_for_rank() {
    was_polled_ = true;
    is_wanted_ = false;
    progress();
  }

  void wake_if_asleep() {
    if (std::exchange(is_asleep_, false))
      ucx_.ucp_worker_signal(worker());
  }

  // While ranks poll, the progress thread only looks in now and then: waiting on the worker's
  // descriptor would wake it for every packet.
  void keep_progressing() {
    constexpr std::chrono::milliseconds nap{2};
    std::unique_lock lock{mutex_};
    while (!is_closed_) {
      if (std::exchange(was_polled_, false) && !is_wanted_) {
        wake_progress_thread_.wait_for(lock, nap);
        continue;
      }
      bool has_moved = progress();
      is_asleep_ = !has_moved && ucx_.ucp_worker_arm(worker()) != UCS_ERR_BUSY;
      pollfd watched{events_, POLLIN, 0};
      int limit = is_asleep_ ? -1 : 0;
      lock.unlock();
      poll(&watched, 1, limit);
      lock.lock();
      is_asleep_ = false;
    }
  }

  const ucx_api& ucx_;
  std::list<outgoing> spares_;
  std::list<outgoing> in_flight_;
  /// Those that a packet has gone to or come from.
  std::list<peer> peers_;
  std::vector<peer*> peers_by_process_;
  std::vector<peer*> connecting_;
  std::vector<std::string> addresses_;
  ucx_worker worker_;
  int events_ = -1;
  ucp_datatype_t payload_type_ = 0;

  const placement* where_ = nullptr;
  doorbells* bells_ = nullptr;
  internal_failure* failure_ = nullptr;
  failure_handler on_failure_;
  std::vector<std::vector<owned_packet>> inboxes_;
  waiter waiter_;

  std::mutex mutex_;
  std::condition_variable wake_progress_thread_;
  bool was_polled_ = false;
  bool is_wanted_ = false;
  bool is_asleep_ = false;
  bool is_closed_ = false;
  std::thread progress_thread_;
};

} // namespace

bool has_ucx_support() {
  return true;
}

std::unique_ptr<network> start_ucx(std::size_t peers) {
  return std::make_unique<ucx_network>(peers);
}

} // namespace actors::detail
