#pragma once

#include "supervision/loss_arbiter.hpp"

namespace actors::detail {

/// One process's part in keeping a job together over the links of its `ring`: who leads, how
/// messages reach the leader, and who is lost. It is free of sockets, threads and clocks.
///
/// A leader's claim spreads over all links, and each process takes the neighbour that it first came
/// from as its parent. Whoever finds a link of that tree bad begins a new epoch. In an epoch, a
/// process with no good link to an earlier place in the ring claims the lead, and the earliest
/// claim wins. So a tree forms around any process that is dead, suspended or cut off, and none has
/// to be given up for that. Messages keep their order within a term; those of a past one are
/// dropped.
///
/// A process is lost by proof, by its own word, or by the leader's `loss_arbiter`. An exclusion
/// goes over every link ahead of all that follows from it. So a process that answers a leader has
/// that leader's losses, and the leader has all of its.
class overlay {
public:
  /// They may call the overlay in turn.
  struct handlers {
    link_watch::sender send;
    std::function<void(const std::string&)> warn;
    /// If it is this process, the overlay has closed all its links, and the rest are lost next.
    std::function<void(const process_lost&)> on_loss;
    /// A new term has begun, and any message of an earlier one may be missing.
    std::function<void()> on_term = [] {};
    std::function<void(int from, peer_message)> on_message = [](int, const peer_message&) {};
    std::function<void(int from, const body_concluded&)> on_conclusion =
        [](int, const body_concluded&) {};
    /// For the leader: nothing gets to a process for now, or does again.
    std::function<void(int process, bool is_silent)> on_silence = [](int, bool) {};
    /// For the leader.
    std::function<void(int from, const payload_trouble&)> on_trouble =
        [](int, const payload_trouble&) {};
  };

  /// The references must outlive it. The first term is that of process 0.
  overlay(const supervision_settings& job, const placement& where, ring layout, handlers tell);
  overlay(const overlay&) = delete;
  overlay& operator=(const overlay&) = delete;

  /// `from` is the neighbour that has sent it, or this process. `now` is by any steady clock.
  void receive(int from, link_news news, seconds now);

  /// It is `term::nobody` between terms.
  int leader() const { return term_.leader; }
  bool leads() const { return term_.leader == where_.self(); }
  bool is_lost(int process) const { return is_lost_.at(process); }

  /// To the leader; or from the leader to `process`. Neither end may be the other.
  void send_up(peer_message message);
  void send_down(int process, peer_message message);

  /// Sends it to all neighbours. Processes may now leave, so no link is mended until `wake`, or
  /// until a message needs one.
  void conclude(const body_concluded& reached);
  void wake();

  /// The neighbours that answer.
  std::vector<int> good_neighbours() const;

  /// This process leaves the job, and says why.
  void give_up(const std::string& reason);

private:
  using content = decltype(relayed::content);

  /// A place in the tree of a term.
  struct seat {
    term in;
    std::optional<int> parent = {};
  };

  void on(int from, link_message message);
  void on(int from, const link_ended& news);
  void on(int from, const payload_trouble& news);
  void on(int from, check_links news);
  void hear(int from, ping message) const;
  void hear(int from, const pong& message);
  void hear(int from, parting message);
  void hear(int from, const claim& message);
  void hear(int from, relayed message);
  void hear(int from, const exclusion& message);
  void hear(int from, const body_concluded& message) const { tell_.on_conclusion(from, message); }

  // The tree.
  void wake_for(const peer_message& message);
  void mend();
  bool is_better(term one, term other) const;
  bool is_tree_broken() const;
  seat best_seat() const;
  void enter(seat next);
  bool is_asked_already(const peer_message& message);
  void relay(int neighbour, int process, content what);
  void pass_up(int origin, content what);
  void pass_down(int target, content what);

  // The leader.
  void take(int from, content what);
  void take_trouble(int from, const payload_trouble& news);
  void look_for_missing();

  void exclude(int from, exclusion decided);

  const supervision_settings& settings_;
  const placement& where_;
  ring ring_;
  handlers tell_;
  link_watch links_;
  std::vector<bool> is_lost_;
  bool has_begun_ = false;
  bool is_dormant_ = false;
  std::uint64_t last_body_over_ = 0;

  term term_;
  seconds term_began_{0};
  std::optional<int> parent_;
  /// The latest claim of each neighbour.
  std::map<int, term> claims_;
  /// For each process further down the tree, the child that leads to it; and those children.
  std::map<int, int> routes_;
  std::set<int> children_;
  /// What waits for a parent; and by recipient, what waits for that to attach.
  std::vector<content> unsent_up_;
  std::map<int, std::vector<content>> unsent_down_;
  /// The body for which it has last asked for a survey, and whether by more than a tick.
  std::optional<std::pair<std::uint64_t, bool>> asked_;
  seconds asked_at_{0};

  /// What the leader has been told of this process's links that are not good, and of its payloads.
  std::map<int, link_state> reported_;
  std::map<int, payload_trouble> troubles_;
  /// What has yet to be passed on.
  std::vector<payload_trouble> unreported_;
  std::vector<process_lost> deaths_;

  /// These are the leader's. The last lasts over terms.
  std::unique_ptr<loss_arbiter> arbiter_;
  bool has_findings_ = false;
  std::set<int> silent_;
  std::set<int> warned_of_;
};

} // namespace actors::detail
