#pragma once

#include "protocol/placement.hpp"
#include "transport/doorbell.hpp"
#include "transport/internal_failure.hpp"
#include "transport/payload_path.hpp"
#include "transport/transport.hpp"

#include <functional>
#include <string>

namespace actors::detail {

/// Has the next packet on a route read where the network has put it.
class awaited_packet {
public:
  awaited_packet(route from, packet_reader& reader) : from_(from), reader_(reader) {}

  bool wants(route from) const { return !is_read_ && from == from_; }
  bool is_read() const { return is_read_; }

  bool read(const packet_view& packet) {
    is_read_ = reader_.read(packet);
    return is_read_;
  }

private:
  route from_;
  packet_reader& reader_;
  bool is_read_ = false;
};

/// One process's packet streams to the ranks on other hosts. Any thread may use it.
class network : public payload_path {
public:
  virtual ~network() = default;

  /// What peers need in order to reach this process.
  virtual std::string address() const = 0;

  /// Starts carrying packets. It connects to a process when it first has something for it.
  /// `addresses` are by process. The references must last until `close`.
  virtual void open(const placement& where, std::vector<std::string> addresses, doorbells& bells,
                    internal_failure& failure, failure_handler on_failure) = 0;

  /// Starts to connect to `process` before there is anything for it.
  virtual void connect(int process) = 0;

  /// No bell rings and no handler is called after it.
  virtual void close() = 0;

  /// Copies a packet from the rank `from` into its stream, unless that is full.
  virtual bool try_send(int from, route to, const envelope& head,
                        std::span<const std::byte> payload) = 0;

  /// Polls, and moves what has arrived for `rank` into `arrived`, which must be empty. A whole
  /// packet that comes before all those may go to `awaited` instead, unless that is null.
  virtual void collect(int rank, std::vector<owned_packet>& arrived, awaited_packet* awaited) = 0;

  /// A rank is about to stop polling, and needs its bell rung at the next arrival.
  virtual void rest() = 0;
};

/// Whether the library was built with UCX.
bool has_ucx_support();

/// Loads UCX and starts it, for up to `peers` other processes. Throws `error`, with the reason, if
/// that cannot be done.
std::unique_ptr<network> start_ucx(std::size_t peers);

} // namespace actors::detail
