#pragma once

#include "announce/announcement.hpp"
#include "transport/links.hpp"

#include <deque>

namespace actors::detail {

/// One member's announced calls on one communicator, and its part in agreeing on them.
///
/// Nobody waits for these calls, so they are agreed many at a time. The members form a tree. Each
/// sends its parent, in batches of any length, the summaries of the calls that its whole subtree
/// has made. The root sends down how many are agreed, and each subtree confirms that it has heard.
/// So the root is the last to forget a communicator, and the judge can always tell how far it has
/// come.
class agreement_stream {
public:
  agreement_stream(std::shared_ptr<const communicator_info> info, int member);

  const communicator_info& info() const { return *info_; }
  void rename(std::string_view name);
  int member() const { return member_; }

  /// Numbers a call, which must last until `take_agreed` gives it back.
  void push(announcement& made);

  /// Sends and receives all that it can. Returns whether it has just found calls that differ.
  bool advance(links& wires);

  /// Takes out the oldest call, if it is agreed.
  announcement* take_agreed();

  /// Oldest first.
  const std::deque<announcement*>& outstanding() const { return outstanding_; }

  /// The outstanding call with that number, or null.
  announcement* find(std::uint64_t sequence) const;

  /// Whether all its calls are agreed, and all members below it know that.
  bool is_quiet() const;

  membership standing() const;

private:
  struct child {
    route way;
    /// The summaries that follow those that are merged.
    std::deque<call_summary> waiting = {};
    /// How many agreed calls it has been told of, is being told of, and has confirmed.
    std::uint64_t told = 0;
    std::uint64_t telling = 0;
    std::uint64_t confirmed = 0;
  };

  bool is_root() const { return member_ == 0; }
  std::uint64_t posted() const { return taken_ + outstanding_.size(); }
  std::uint64_t confirmed() const;
  void receive(links& wires);
  void merge();
  void send_down(links& wires);
  void send_up(links& wires);

  std::shared_ptr<const communicator_info> info_;
  int member_;
  route parent_;
  std::vector<child> children_;

  std::deque<announcement*> outstanding_;
  /// Counts of calls, each no less than the one before.
  std::uint64_t taken_ = 0;
  std::uint64_t agreed_ = 0;
  std::uint64_t merged_ = 0;
  bool is_disputed_ = false;

  /// What is merged and not yet sent. A packet that found no room must be tried again as it was.
  std::vector<call_summary> unsent_;
  struct packet {
    std::size_t summaries;
    std::uint64_t confirmed;
  };
  std::optional<packet> sending_;
  std::uint64_t confirmed_to_parent_ = 0;
};

} // namespace actors::detail
