#include "actors/control_broker.hpp"

#include "actors/actor_records.hpp"
#include "actors/own_system.hpp"
#include "actors/typed_handlers.hpp"
#include "transport/spare_descriptor.hpp"

#include <caf/actor_system.hpp>
#include <caf/io/broker.hpp>
#include <caf/io/middleman.hpp>
#include <caf/io/system_messages.hpp>

#include <future>

#include <poll.h>

namespace actors::detail {

namespace {

/// CAF keeps a buffer for each connection, and clears it for every read. So a connection has a
/// large one only while it fills the small one.
constexpr std::size_t small_read_bytes = std::size_t{2} << 10U;
constexpr std::size_t large_read_bytes = std::size_t{64} << 10U;

using broker_protocol = actor_taking<broker_message>;

class caf_broker final : public control_broker {
public:
  caf_broker(connection_table& connections, internal_failure& failure)
      : table_(connections), failure_(failure), system_(failure) {
    connections.attach(*this);
    record_.handle = system_.get().middleman().spawn_broker(act_as_broker, this);
    until_allocated([&] {
      record_.handle->attach_functor(
          [this, &failure](const caf::error& reason) { record_.report_death(failure, reason); });
    });
    own_system::leave_thread();
  }

  // CAF 0.17 leaks a socket that is added and closed in one round of its loop.
  ~caf_broker() override {
    await_next_round();
    until_allocated([this] { send_message(record_.handle, drop_peers{}); });
    await_next_round();
    record_.tell_to_stop();
    record_.handle = nullptr;
  }

  void send(broker_message message) override {
    broker_protocol::send(record_.handle, std::move(message));
  }
  bool has_died() const override { return record_.is_down(); }

  void listen(descriptor listener) override {
    if (listener) {
      acceptors_.push_back(self_->add_doorman(listener.release()));
    } else if (!acceptors_.empty()) {
      self_->close(acceptors_.front());
      acceptors_.erase(acceptors_.begin());
    }
  }

  int adopt(descriptor socket) override {
    int number = socket.release();
    read_from(self_->add_scribe(number), small_read_bytes);
    return number;
  }

  void write(int socket, std::string_view bytes) override {
    auto handle = caf::io::connection_handle::from_int(socket);
    self_->write(handle, bytes.size(), bytes.data());
    self_->flush(handle);
  }

private:
  // CAF's handle of a connection is its descriptor.
  static caf::behavior act_as_broker(caf::io::broker* self, caf_broker* owner) {
    owner->self_ = self;
    connection_table* table = &owner->table_;
    owner->record_.keep_exceptions_of(self);
    auto number = [](caf::io::connection_handle handle) { return static_cast<int>(handle.id()); };
    return broker_protocol::behavior<caf::behavior>(
        [=](broker_message message) {
          owner->has_started_ = owner->has_started_ || std::holds_alternative<watch_peer>(message);
          if (owner->has_started_ && std::holds_alternative<check_peers>(message))
            owner->check_callers();
          if (std::holds_alternative<drop_peers>(message))
            while (!owner->acceptors_.empty())
              owner->listen({});
          table->receive(std::move(message));
        },
        [=](const caf::io::new_connection_msg& message) {
          owner->read_from(message.handle, small_read_bytes);
          table->on_accepted(number(message.handle));
        },
        [=](const caf::io::new_data_msg& message) {
          bool is_busy = message.buf.size() >= small_read_bytes;
          owner->read_from(message.handle, is_busy ? large_read_bytes : small_read_bytes);
          table->on_data(number(message.handle),
                         {reinterpret_cast<const char*>(message.buf.data()), message.buf.size()});
        },
        [=](const caf::io::connection_closed_msg& message) {
          table->on_closed(number(message.handle));
        },
        [](const caf::io::acceptor_closed_msg& /*message*/) {});
  }

  /// Returns once the broker has handled the messages that were sent to it before.
  void await_next_round() {
    until_allocated([this] {
      auto reached = std::make_shared<std::promise<void>>();
      std::future<void> is_reached = reached->get_future();
      system_.get().middleman().run_later([reached] { reached->set_value(); });
      is_reached.wait();
    });
  }

  // CAF does not say when it has no descriptor for a caller, who would then blame the network.
  void check_callers() {
    for (caf::io::accept_handle each : acceptors_)
      if (pollfd listener{static_cast<int>(each.id()), POLLIN, 0}; poll(&listener, 1, 0) > 0)
        failure_.guard(internal_failure::whole_process, "the broker",
                       [] { require_spare_descriptor("it cannot accept a connection"); });
  }

  void read_from(caf::io::connection_handle handle, std::size_t most_bytes) {
    self_->configure_read(handle, caf::io::receive_policy::at_most(most_bytes));
  }

  connection_table& table_;
  internal_failure& failure_;
  caf::io::broker* self_ = nullptr;
  std::vector<caf::io::accept_handle> acceptors_;
  /// Until the job has started, process 0 has callers that leave again, and the rest can wait.
  bool has_started_ = false;
  actor_record record_{internal_failure::whole_process, "the broker"};
  own_system system_;
};

} // namespace

std::unique_ptr<control_broker> start_caf_broker(connection_table& connections,
                                                 internal_failure& failure) {
  return std::make_unique<caf_broker>(connections, failure);
}

} // namespace actors::detail
