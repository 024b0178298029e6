#pragma once

#include "supervision/port.hpp"

#include <functional>
#include <span>

namespace actors::detail {

/// Finds out which of a process's links work, by pings. Only the answer to a ping counts, so a link
/// that works in one direction is bad at both ends. A link that is in use is pinged often,
/// and an idle one now and then.
class link_watch {
public:
  struct link {
    int process = 0;
    link_state state = link_state::good;
    bool is_used = false;
    std::optional<seconds> pinged_at = {};
    seconds heard_at{0};

    bool is_closed() const { return state >= link_state::timed_out; }
  };

  using sender = std::function<void(int process, link_message)>;

  /// `neighbours` must ascend.
  link_watch(const supervision_settings& job, const std::vector<int>& neighbours, sender send);

  std::span<const link> links() const { return links_; }

  /// Null if `process` is no neighbour.
  const link* find(int process) const;
  bool is_good(int process) const { return find(process)->state == link_state::good; }

  /// Sends `message`, unless the link is closed.
  void send(int process, link_message message);

  /// Has the link pinged soon.
  void rely_on(int process);
  void on_pong(int process);

  /// Closes the link if there is one, and has the other end do so too.
  void close(int process, link_state why);

  /// Pings all links with more than any network puts in one packet.
  void test_all();

  /// The tree is being rebuilt. If it has not lasted, all processes grow more patient.
  void note_rebuilding();

  /// `reading` is that of any steady clock.
  void advance(seconds reading);

  /// This clock stands nearly still while the process is suspended, so it blames nobody for that.
  seconds now() const { return now_; }

  /// How long an answer may take before a process is worked around. It grows with false alarms.
  seconds patience() const { return patience_; }
  seconds warn_after() const { return warn_after_; }
  seconds heartbeat() const { return warn_after_ / 3; }

private:
  link& at(int process) { return links_[find(process) - links_.data()]; }
  void look_after(link& one);

  sender send_;
  std::vector<link> links_;
  seconds lost_after_;
  seconds warn_after_;
  seconds least_patience_;
  seconds patience_ = least_patience_;
  seconds now_{0};
  std::optional<seconds> last_reading_;
  std::optional<seconds> rebuilt_at_;
};

} // namespace actors::detail
