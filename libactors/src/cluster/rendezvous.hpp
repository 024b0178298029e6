#pragma once

#include "cluster/join_member.hpp"

namespace actors::detail {

/// The first half of a job's start: all processes find process 0, which checks them and tells each
/// of all the others. It gives this process's `join_node` its sockets and its clock.
class rendezvous final : private join_port {
public:
  /// It fills in the control plane, the early events, the discovery socket and the run of `peers`.
  rendezvous(const join_settings& job, const launch_info& ticket, control_factory start_control,
             cluster& peers);

  /// Throws as `assemble` does.
  const directory& meet();

  /// There is one after `meet`.
  join_node& node() { return *node_; }

  /// Where process 0 listens.
  const endpoint& first() const { return first_; }

  /// Waits a little for an event, and has the node deal with it. Throws the verdict if the job
  /// cannot start.
  void step(std::optional<seconds> limit = std::nullopt);

private:
  call_result call(const std::string& address, std::uint16_t port) override;
  call_result call_first() override;
  void send(connection_id to, const control_message& message) override;
  seconds waited() const override { return std::chrono::steady_clock::now() - began_; }
  bool has_ended(int process) const override;
  std::string loss_text(int process) const override;

  void check_descriptors();
  void listen_as_first();
  void listen_at_any_port();
  /// None if it is to be tried again.
  descriptor reach_first();
  /// These two return whether process 0 has let this one in.
  bool join(join_member& member, descriptor socket);
  bool await_answer(join_member& member, connection_id call);
  /// Throws if there is no use in calling process 0 again.
  void explain(const disconnect& ended);
  introduction introduce(const std::string& address) const;
  std::optional<connection_event> next_event(seconds limit);
  void hand_over(std::optional<connection_event> event);
  /// Throws the verdict, after it has passed it on.
  [[noreturn]] void refuse(const denial& why);
  denial blame_first(fault kind, std::string_view predicate) const;
  std::string discovery_name() const;
  void pause();

  const join_settings& job_;
  const launch_info& ticket_;
  control_factory start_control_;
  cluster& peers_;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now() + ticket_.grace;
  endpoint first_;
  std::string secret_;
  /// As in `profile`.
  std::string problem_;
  std::uint16_t own_port_ = 0;
  bool is_first_ = false;
  int rejections_ = 0;
  std::unique_ptr<join_node> node_;
};

/// How many descriptors a process opens to join a job, without those for payloads and for callers
/// that process 0 is just answering.
std::size_t descriptors_to_join(const join_settings& job, int processes, int self);

} // namespace actors::detail
