#pragma once

#include "cluster/loss_diagnosis.hpp"
#include "cluster/payload_links.hpp"

namespace actors::detail {

/// A running job's traffic with its other processes: it sorts what arrives on the control
/// connections by recipient, and turns their ends into `link_ended`.
class peer_router {
public:
  struct recipients {
    std::function<void(int from, link_news)> overlay;
    std::function<void(int rank, data_message)> rank;
    std::function<void(int from, const service_packet&)> service = nullptr;
  };

  /// The references must outlive it.
  peer_router(const join_settings& job, cluster& peers, internal_failure& failure, recipients to);

  /// Starts the network, and the deliveries.
  void open(doorbells& bells);

  /// Nothing is delivered after it, and no bell is rung.
  void close();

  /// `process` must be a neighbour.
  void send(int process, control_message message) const;
  void send(int process, rank_delivery data) { payloads_.send(process, std::move(data)); }

  payload_links& payloads() { return payloads_; }

private:
  void tell_own(link_news news) const;
  void route(connection_event event);

  const join_settings& settings_;
  cluster& peers_;
  internal_failure& failure_;
  recipients to_;
  std::map<connection_id, int> processes_;
  std::unique_ptr<loss_diagnosis> diagnosis_;
  payload_links payloads_;
  bool has_given_up_address_ = false;
};

} // namespace actors::detail
