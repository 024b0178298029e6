#pragma once

#include "announce/agreement_stream.hpp"

#include <unordered_map>

namespace actors::detail {

/// The threads of a rank that nothing but an announced call can set going again.
struct standstill {
  std::vector<stay> stays = {};
  /// The rank's last call when they were found so.
  call_serial serial = 0;
};

/// One rank's communicators, its calls that are not yet agreed, and its history. It has no lock.
class call_ledger {
public:
  call_ledger(int rank, int size, std::size_t history_length)
      : rank_(rank), size_(size), history_(history_length) {}

  // These four throw `usage_error`, and then have changed nothing.

  communicator_id open(std::uint64_t key, std::string_view name, std::span<const int> ranks);
  void rename(communicator_id id, std::string_view name);
  void close(communicator_id id);
  announcement& add(communicator_id id, const actors_call& call);

  /// That call, unless it is agreed or unknown.
  announcement* find(const actors_ticket& ticket) const;

  /// Moves all streams on. Returns whether one has just found calls that differ.
  bool advance(links& wires);

  call_serial last_serial() const { return last_serial_; }
  std::size_t outstanding() const { return outstanding_; }
  bool is_quiet() const { return busy_.empty(); }

  /// The serial of the oldest call that is not agreed, or 0.
  call_serial oldest_outstanding() const;

  /// Who waits for the calls that are not agreed.
  struct waiters {
    std::vector<stay> stays = {};
    /// Something unseen waits for one, and could wake any thread when it is done.
    bool has_unseen = false;
  };
  waiters current_waiters() const;

  /// Fills in a position. With `is_held`, a thread waits for any of the calls to be agreed.
  void describe(position& where, std::size_t history_length, site_lookup lookup,
                const standstill& still, bool is_held) const;

private:
  struct entry {
    agreement_stream stream;
    bool is_busy = false;
    bool is_closed = false;
  };

  entry& open_entry(communicator_id id);
  void retire(const entry& closed);
  void release(announcement& held);
  void describe_calls(position& where, site_lookup lookup, const standstill& still,
                      bool is_held) const;
  void describe_history(position& where, std::size_t length, site_lookup lookup) const;

  int rank_;
  int size_;
  std::unordered_map<communicator_id, entry> communicators_;
  /// An open one, or null.
  entry* last_used_ = nullptr;
  /// Those that are not quiet.
  std::vector<entry*> busy_;
  /// The latest that were closed.
  std::deque<membership> retired_;

  std::deque<announcement> all_;
  /// It has room for all.
  std::vector<announcement*> spare_;
  /// A ring, by serial.
  std::vector<announcement*> history_;
  std::size_t history_place_ = 0;
  call_serial last_serial_ = 0;
  std::size_t outstanding_ = 0;
};

} // namespace actors::detail
