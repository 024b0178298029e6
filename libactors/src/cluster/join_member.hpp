#pragma once

#include "cluster/join_node.hpp"

namespace actors::detail {

/// The part in a job's start of any process but the first.
class join_member final : public join_node {
public:
  join_member(join_port& port, const join_settings& job, int self) : join_node(port, job, self) {}

  /// Says `own` on a new connection to process 0. It may be repeated until this one is admitted.
  void introduce(connection_id call, const introduction& own);

  /// Whether process 0 has counted this one in.
  bool is_admitted() const { return is_admitted_; }

  void report(const join_trouble& trouble) override;

private:
  bool take_first(connection_event& event) override;
  void on_attached(connection_id /*id*/, int /*process*/) override {}
  void on_prepared(std::vector<prepared_process> processes) override;
  void proceed() override;
  void on_idle() override;

  void take_from_above(connection_event& event);
  void go_to(const referral& parent);
  void turn_to_first();
  void lose(connection_id above);
  void give_up(fault kind, int process, std::string_view predicate);
  void tell_above(const control_message& message);
  void hang_up(connection_id& above);
  void send_news();
  bool is_complete() const;
  /// How long a parent may be silent.
  seconds patience() const { return std::min(job_.timeout, job_.lost_after) / 2; }

  /// The connections above this process, or 0. It has both while it waits for its parent's answer,
  /// and after its parent has been silent.
  connection_id first_ = 0;
  connection_id parent_ = 0;
  int parent_process_ = 0;
  bool is_admitted_ = false;
  bool stays_with_first_ = false;

  /// All that has been heard of this process and those below it, and how much is passed on.
  std::vector<prepared_process> news_;
  std::size_t news_sent_ = 0;
  bool has_told_of_itself_ = false;
  std::optional<join_trouble> trouble_;

  seconds parent_heard_at_{0};
  std::optional<seconds> parent_lost_at_;
  seconds children_told_at_ = port_.waited();
  seconds news_sent_at_{0};
};

} // namespace actors::detail
