#pragma once

// How a job starts, with no socket, thread or clock.
//
// Every process calls process 0, which keeps the first few callers as its children and refers each
// later one to an earlier one. The directory, a denial and the go-ahead go down that tree, and
// readiness and trouble come up. A process whose parent is gone or silent turns to process 0, so
// all get the same verdict. The tree is taken down when the job has started.

#include "cluster/cluster.hpp"
#include "cluster/join_check.hpp"

namespace actors::detail {

/// What a `join_node` needs of the world.
class join_port {
public:
  /// A connection, or 0 and where and why there is none.
  struct call_result {
    connection_id id = 0;
    std::string problem = {};
  };

  virtual ~join_port() = default;

  /// The arguments are those of a `profile`.
  virtual call_result call(const std::string& address, std::uint16_t port) = 0;
  virtual call_result call_first() = 0;
  virtual void send(connection_id to, const control_message& message) = 0;

  /// How much of the time-out has passed.
  virtual seconds waited() const = 0;

  /// Whether the launcher has seen `process` end.
  virtual bool has_ended(int process) const = 0;

  /// Says of a process whose connection has ended how it was lost.
  virtual std::string loss_text(int process) const = 0;
};

/// One process's part in the start: what process 0 and the others have in common.
class join_node {
public:
  static constexpr std::size_t most_children = 16;

  join_node(const join_node&) = delete;
  join_node& operator=(const join_node&) = delete;
  virtual ~join_node() = default;

  /// Returns false, and leaves `event` as it is, if that is no part of the start.
  bool take(connection_event& event);

  /// For when no event has come for a moment.
  void idle();

  /// Calls those of `neighbours` that have a lower number, and expects calls from the rest. Returns
  /// whether it got through, and otherwise has reported that.
  bool connect(const std::vector<int>& neighbours, const std::vector<profile>& profiles);

  /// One of these two follows `connect`.
  void set_prepared(prepared_process own);
  virtual void report(const join_trouble& trouble) = 0;

  /// Ends the start, here and below.
  void refuse(const denial& why);

  const std::optional<directory>& everyone() const { return everyone_; }
  const std::optional<denial>& refusal() const { return refusal_; }
  const std::optional<go_ahead>& start() const { return start_; }

  /// The children have the go-ahead too, or are slow to say so. A process that died sooner would
  /// take them along.
  bool has_started() const;

  /// By process.
  const std::map<int, connection_id>& neighbours() const { return neighbours_; }

protected:
  struct child {
    int process = 0;
    /// As in `readiness`.
    bool is_complete = false;
  };

  /// Both references must outlive it.
  join_node(join_port& port, const join_settings& job, int self)
      : port_(port), job_(job), self_(self) {}

  /// It sees each event first.
  virtual bool take_first(connection_event& event) = 0;
  /// After `attach_request`.
  virtual void on_attached(connection_id id, int process) = 0;
  virtual void on_prepared(std::vector<prepared_process> processes) = 0;
  /// Does what has become due.
  virtual void proceed() = 0;
  virtual void on_idle() = 0;

  void publish(directory all);
  void begin(go_ahead start);
  void tell_children(const control_message& message);
  /// Ignores the connection until it has ended.
  void forget(connection_id id) { forgotten_.insert(id); }

  /// Set from `set_prepared` on.
  const std::optional<prepared_process>& own() const { return own_; }

  // NOLINTBEGIN(*-non-private-member-variables-in-classes)
  join_port& port_;
  const join_settings& job_;
  const int self_;
  std::map<connection_id, child> children_;
  // NOLINTEND(*-non-private-member-variables-in-classes)

private:
  bool take_other(connection_event& event);
  void take_from_child(connection_event& event);
  void check_connected();

  std::set<connection_id> forgotten_;
  std::map<int, connection_id> neighbours_;
  std::size_t neighbour_count_ = 0;
  std::optional<prepared_process> own_;
  std::optional<directory> everyone_;
  std::optional<denial> refusal_;
  std::optional<go_ahead> start_;
  seconds started_after_{0};
};

/// The message of that kind in `event`, or null.
template <class Message>
Message* message_in(connection_event& event) {
  return std::get_if<Message>(std::get_if<control_message>(&event.what));
}

} // namespace actors::detail
