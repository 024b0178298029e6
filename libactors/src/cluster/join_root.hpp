#pragma once

#include "cluster/join_node.hpp"

namespace actors::detail {

/// Process 0's part in a job's start. It lays out the tree, and gives every verdict.
class join_root final : public join_node {
public:
  /// The last two are for the directory and the go-ahead.
  join_root(join_port& port, const join_settings& job, const introduction& own,
            std::string job_name, std::int64_t started_at);

  void report(const join_trouble& trouble) override;

private:
  bool take_first(connection_event& event) override;
  void on_attached(connection_id id, int process) override;
  void on_prepared(std::vector<prepared_process> processes) override;
  void proceed() override;
  void on_idle() override;

  void admit(connection_id caller, const introduction& said);
  void look_for_missing();
  std::string expectation() const;
  void doom();
  void start_job();
  /// Those that hold up a job that all have come to.
  std::vector<int> slow_processes() const;

  join_check roll_;
  std::uint32_t run_;
  int processes_;
  std::string job_name_;
  std::int64_t started_at_;

  /// Those that can have children, in the order in which they get them, and how many have a parent.
  std::vector<referral> parents_{referral{}};
  std::size_t placed_ = 0;
  /// By process, for those that are not this one's children.
  std::map<int, int> parent_of_;
  /// Callers whose parents have not answered yet.
  std::set<connection_id> referred_;
  /// The children of lost processes, until they have called again.
  std::set<int> orphans_;

  /// All have come, or the launcher has seen the rest end.
  bool has_all_ = false;
  bool has_warned_ = false;
  bool has_new_callers_ = true;
  std::map<int, prepared_process> prepared_;
  int connected_ = 0;

  /// If this process cannot take part, it keeps no caller waiting: it may have no room for them.
  std::optional<denial> own_trouble_;
  std::optional<join_trouble> trouble_;
  bool is_trouble_a_loss_ = false;
  /// Set once the job cannot start.
  std::optional<seconds> give_up_at_;
};

} // namespace actors::detail
