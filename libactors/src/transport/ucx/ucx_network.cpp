// Packets between hosts, as UCX's active messages. A process has one worker, which is driven by
// whichever rank is polling, and otherwise by a thread that minds it.
//
// UCX never holds on to a caller's buffer, so a rank can leave a call at once when a peer is lost.
// A packet is copied only if UCX cannot take it at once, or if no rank is waiting for it.

#include "actors/call_info.hpp"
#include "actors/operators.hpp"
#include "reduce/copy.hpp"
#include "transport/network.hpp"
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
  ucx_network() : ucx_(ucx_api::load()), context_(ucx_.start_context(), ucx_.ucp_cleanup) {
    ucp_worker_params_t wanted{};
    wanted.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE;
    wanted.thread_mode = UCS_THREAD_MODE_SERIALIZED;
    ucp_worker_h worker = nullptr;
    ucx_.check(ucx_.ucp_worker_create(context_.get(), &wanted, &worker), "make a worker");
    worker_ = {worker, ucx_.ucp_worker_destroy};
    ucx_.check(ucx_.ucp_worker_get_efd(worker, &events_), "wait for events");

    ucp_am_handler_param_t handler{};
    handler.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_CB |
                         UCP_AM_HANDLER_PARAM_FIELD_ARG;
    handler.cb = on_arrival;
    handler.arg = this;
    ucx_.check(ucx_.ucp_worker_set_am_recv_handler(worker, &handler), "receive messages");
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
    ucx_.check(ucx_.ucp_worker_get_address(worker_.get(), &own, &length), "give its address");
    std::string bytes{reinterpret_cast<const char*>(own), length};
    ucx_.ucp_worker_release_address(worker_.get(), own);
    return bytes;
  }

  void open(const placement& where, std::vector<std::string> addresses, doorbells& bells,
            internal_failure& failure, trouble_handler on_trouble, seconds limit) override {
    where_ = &where;
    bells_ = &bells;
    failure_ = &failure;
    on_trouble_ = std::move(on_trouble);
    inboxes_.resize(static_cast<std::size_t>(where.own().ranks));
    peers_.reserve(addresses.size());
    for (std::string& each : addresses)
      peers_.push_back({this, static_cast<int>(peers_.size()), std::move(each)});
    greet_all(limit);
    progress_thread_ = std::thread{[this] { keep_progressing(); }};
  }

  // A body ends only when all ranks have, so whatever is still under way is for nobody.
  void close() override {
    std::unique_lock lock{mutex_};
    if (std::exchange(is_closed_, true))
      return;
    wake_progress_thread_.notify_one();
    ucx_.ucp_worker_signal(worker_.get());
    lock.unlock();
    if (progress_thread_.joinable())
      progress_thread_.join();
    ucp_request_param_t abruptly{};
    abruptly.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS;
    abruptly.flags = UCP_EP_CLOSE_FLAG_FORCE;
    for (const peer& each : peers_)
      if (each.endpoint != nullptr)
        if (void* request = ucx_.ucp_ep_close_nbx(each.endpoint, &abruptly);
            UCS_PTR_IS_PTR(request))
          ucx_.ucp_request_free(request);
    progress();
    worker_.reset();
  }

  bool try_send(int from, route to, const envelope& head,
                std::span<const std::byte> payload) override {
    std::scoped_lock lock{mutex_};
    // The answer to a cancellation can outlast its job.
    if (is_closed_)
      return true;
    peer& target = peers_[where_->process_of(to.peer)];
    if (target.backlog >= tuning::network_backlog) {
      target.is_full = true;
      progress_for_rank();
      return false;
    }
    // Nothing is owed to a peer that is out of reach: the verdict will end the call.
    if (!target.has_failed) {
      send(target, {target.sent, from, to.peer, to.lane, head}, payload);
      ++target.sent;
    }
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

private:
  struct header {
    /// Counts the packets between two processes, which UCX may deliver out of order.
    std::uint64_t number;
    int from;
    /// `no_rank` in a greeting.
    int to;
    communicator_id lane;
    envelope head;
  };

  struct peer {
    ucx_network* owner;
    int process;
    std::string address;
    ucp_ep_h endpoint = nullptr;
    bool has_greeted = false;
    bool has_failed = false;
    bool is_full = false;
    std::size_t backlog = 0;
    std::uint64_t sent = 0;
    std::uint64_t received = 0;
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

  // UCX 1.13 can abort a process whose peer dies while the two are connecting. So all connect
  // before any body runs, which also shows at once if they cannot.
  void greet_all(seconds limit) {
    std::vector<peer*> silent;
    for (peer& each : peers_) {
      if (where_->at(each.process).host == where_->own().host || !connect(each))
        continue;
      send(each, {0, where_->own().first_rank, no_rank, 0, {}}, {});
      silent.push_back(&each);
    }
    for (auto began = std::chrono::steady_clock::now(); !silent.empty();) {
      if (ucx_.ucp_worker_progress(worker_.get()) == 0)
        std::this_thread::sleep_for(std::chrono::microseconds{100});
      if (std::chrono::steady_clock::now() - began > limit)
        fail(*silent.back(), UCS_ERR_TIMED_OUT);
      std::erase_if(silent, [](const peer* each) {
        return each->has_failed || (each->has_greeted && each->backlog == 0);
      });
    }
  }

  void send(peer& target, const header& front, std::span<const std::byte> payload) {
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
    void* request = ucx_.ucp_am_send_nbx(target.endpoint, 0, &packet.front, sizeof packet.front,
                                         &packet.payload, 1, &how);
    if (UCS_PTR_IS_ERR(request)) {
      fail(target, UCS_PTR_STATUS(request));
    } else if (request != nullptr) {
      packet.payload.detach();
      target.backlog += packet.weight();
      packet.place = spares_.begin();
      in_flight_.splice(in_flight_.end(), spares_, packet.place);
      // The rank may be done with its call, and not poll again.
      wake_if_asleep();
    }
  }

  bool connect(peer& target) {
    ucp_ep_params_t wanted{};
    wanted.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                        UCP_EP_PARAM_FIELD_ERR_HANDLER;
    wanted.address = reinterpret_cast<const ucp_address_t*>(target.address.data());
    wanted.err_mode = UCP_ERR_HANDLING_MODE_PEER;
    wanted.err_handler = {[](void* whose, ucp_ep_h /*endpoint*/, ucs_status_t status) {
                            auto& failed = *static_cast<peer*>(whose);
                            failed.owner->fail(failed, status);
                          },
                          &target};
    if (ucs_status_t status = ucx_.ucp_ep_create(worker_.get(), &wanted, &target.endpoint))
      fail(target, status);
    return !target.has_failed;
  }

  /// No exception may pass through UCX.
  template <class Work>
  void guard(Work work) {
    failure_->guard(internal_failure::whole_process, "the network", work);
  }

  void fail(peer& target, ucs_status_t status) {
    if (!std::exchange(target.has_failed, true) && !is_closed_)
      guard([&] {
        on_trouble_(target.process,
                    fmt::format("process {} cannot reach it through UCX: {}; choose a device in "
                                "UCX_NET_DEVICES, or set ACTORS_UCX=0",
                                where_->self(), ucx_.ucs_status_string(status)));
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
    if (std::exchange(target.is_full, false) && !self.is_closed_)
      for (int index = 0; index < self.where_->own().ranks; ++index)
        (*self.bells_)[self.where_->own().first_rank + index].ring();
  }

  static ucs_status_t on_arrival(void* whose, const void* front, std::size_t front_length,
                                 void* data, std::size_t length,
                                 const ucp_am_recv_param_t* /*how*/) {
    auto& self = *static_cast<ucx_network*>(whose);
    if (front_length == sizeof(header) && !self.is_closed_)
      self.guard([&] {
        self.accept(load_element<header>(static_cast<const std::byte*>(front)),
                    {static_cast<const std::byte*>(data), length});
      });
    return UCS_OK;
  }

  void accept(const header& front, std::span<const std::byte> payload) {
    if (front.from < 0 || front.from >= where_->size())
      return;
    peer& source = peers_[where_->process_of(front.from)];
    source.has_greeted = true;
    if (!where_->is_own(front.to))
      return;
    route from{front.from, front.lane};
    if (front.number == source.received && is_awaited(front.to, from) && !front.head.continues) {
      waiter_.awaited->read({front.head, payload});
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

  void progress() {
    while (ucx_.ucp_worker_progress(worker_.get()) != 0) {
    }
  }

  void progress_for_rank() {
    was_polled_ = true;
    is_wanted_ = false;
    ucx_.ucp_worker_progress(worker_.get());
  }

  void wake_if_asleep() {
    if (std::exchange(is_asleep_, false))
      ucx_.ucp_worker_signal(worker_.get());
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
      bool has_moved = ucx_.ucp_worker_progress(worker_.get()) != 0;
      is_asleep_ = !has_moved && ucx_.ucp_worker_arm(worker_.get()) != UCS_ERR_BUSY;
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
  std::vector<peer> peers_;
  std::unique_ptr<ucp_context, void (*)(ucp_context_h)> context_;
  std::unique_ptr<ucp_worker, void (*)(ucp_worker_h)> worker_{nullptr, nullptr};
  int events_ = -1;
  ucp_datatype_t payload_type_ = 0;

  const placement* where_ = nullptr;
  doorbells* bells_ = nullptr;
  internal_failure* failure_ = nullptr;
  trouble_handler on_trouble_;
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

std::unique_ptr<network> start_ucx() {
  return std::make_unique<ucx_network>();
}

} // namespace actors::detail
