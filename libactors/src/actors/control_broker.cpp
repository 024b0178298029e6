#include "actors/control_broker.hpp"

#include "actors/versions.hpp"

#include <caf/actor_system.hpp>
#include <caf/io/broker.hpp>
#include <caf/io/middleman.hpp>
#include <caf/io/system_messages.hpp>
#include <caf/logger.hpp>

#include <condition_variable>

namespace actors::detail {

namespace {

constexpr std::size_t read_bytes = std::size_t{64} << 10U;

class caf_broker final : public broker {
public:
  explicit caf_broker(connection_table& lines) : lines_(lines), system_(configured(config_)) {
    // As for a host's system, the thread that destroys this one may be another.
    CAF_SET_LOGGER_SYS(nullptr);
    lines.attach(*this);
    actor_ = system_.middleman().spawn_broker(act_as_broker, this);
    ticker_ = std::jthread{[this](const std::stop_token& stop) { tick_until(stop); }};
  }

  ~caf_broker() override {
    ticker_ = {};
    post([this] {
      lines_.drop_all();
      self_->quit();
    });
    actor_ = nullptr;
  }

  void post(std::function<void()> work) override {
    send_message(actor_, broker_message{std::move(work)});
  }

  void listen(descriptor listener) override { self_->add_doorman(listener.release()); }

  int adopt(descriptor connection) override {
    start_reading(self_->add_scribe(connection.get()));
    return connection.release();
  }

  void write(int connection, std::string_view bytes) override {
    auto handle = caf::io::connection_handle::from_int(connection);
    self_->write(handle, bytes.size(), bytes.data());
    self_->flush(handle);
  }

private:
  static caf::actor_system_config& configured(caf::actor_system_config& config) {
    register_types(config);
    use_sleeping_workers(config, 1);
#if ACTORS_CAF_1
    static std::once_flag once;
    std::call_once(once, caf::io::middleman::init_global_meta_objects);
    // It knows the middleman's options only once that is loaded.
    config.load<caf::io::middleman>().set("caf.middleman.workers", 0);
#else
    config.load<caf::io::middleman>().set("middleman.workers", 0);
#endif
    return config;
  }

  // CAF's handle of a connection is its descriptor.
  static caf::behavior act_as_broker(caf::io::broker* self, caf_broker* owner) {
    owner->self_ = self;
    auto number = [](caf::io::connection_handle handle) { return static_cast<int>(handle.id()); };
    return {
        [](const broker_message& message) { message.work(); },
        [=](const caf::io::new_connection_msg& message) {
          owner->start_reading(message.handle);
          owner->lines_.on_accepted(number(message.handle));
        },
        [=](const caf::io::new_data_msg& message) {
          owner->lines_.on_data(
              number(message.handle),
              {reinterpret_cast<const char*>(message.buf.data()), message.buf.size()});
        },
        [=](const caf::io::connection_closed_msg& message) {
          owner->lines_.on_closed(number(message.handle));
        },
        [](const caf::io::acceptor_closed_msg& /*message*/) {},
    };
  }

  void start_reading(caf::io::connection_handle handle) {
    self_->configure_read(handle, caf::io::receive_policy::at_most(read_bytes));
  }

  void tick_until(const std::stop_token& stop) {
    std::mutex mutex;
    std::condition_variable_any never;
    std::unique_lock lock{mutex};
    while (!never.wait_for(lock, stop, connection_table::tick_length,
                           [&] { return stop.stop_requested(); }))
      post([this] { lines_.on_tick(); });
  }

  connection_table& lines_;
  caf::io::broker* self_ = nullptr;
  caf::actor_system_config config_;
  caf::actor_system system_;
  caf::actor actor_;
  std::jthread ticker_;
};

} // namespace

std::unique_ptr<broker> start_caf_broker(connection_table& lines) {
  return std::make_unique<caf_broker>(lines);
}

} // namespace actors::detail
