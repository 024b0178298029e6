#pragma once

#include "cluster/cluster.hpp"
#include "cluster/join_check.hpp"

namespace actors::detail {

/// The first half of a job's start: all processes find process 0, which checks them and tells each
/// of all the others.
class rendezvous {
public:
  /// It fills in the control plane, the connections, the discovery socket, the run and the name of
  /// `peers`.
  rendezvous(const join_settings& job, const launch_info& ticket, control_factory start_control,
             cluster& peers);

  /// Returns all processes' profiles. Throws as `assemble` does.
  std::vector<profile> make();

  /// Where process 0 listens.
  const endpoint& first() const { return first_; }

  /// Waits a little for an event, and throws the verdict `timeout` with `late()` once the start has
  /// taken too long.
  std::optional<connection_event> await(const std::function<denial()>& late);

  /// Throws the verdict, after process 0 has told it to all that have come.
  [[noreturn]] void refuse(const denial& why);

  /// Says of a process whose connection has ended how it was lost.
  std::string loss_text(int process) const;

private:
  void listen_as_first();
  /// Returns whether it has got through.
  bool call_first();
  introduction introduce(const std::string& address, std::uint16_t port) const;
  std::vector<profile> gather_processes();
  std::optional<directory> await_directory();
  denial blame_first(fault kind, std::string_view predicate) const;
  seconds waited() const { return std::chrono::steady_clock::now() - began_; }
  std::string discovery_name() const;
  void pause();

  const join_settings& job_;
  const launch_info& ticket_;
  control_factory start_control_;
  cluster& peers_;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now() + ticket_.grace;
  endpoint first_;
  std::string secret_;
  std::uint16_t own_port_ = 0;
  bool is_first_ = false;
  bool is_gathering_ = false;
  int rejections_ = 0;
  /// For process 0: all that have introduced themselves.
  std::vector<connection_id> callers_;
};

/// The answer to a process that comes to a job that is full.
denial turn_away(const introduction& late, std::uint32_t run, const placement& where);

} // namespace actors::detail
