#pragma once

#include "actors/peer_calls.hpp"

#include <string>

namespace actors {

class async_communicator;

/// A rank's handle on a set of ranks that make calls together. Copies share one sequence of calls.
///
/// Its collectives are in collective_calls.hpp and value_calls.hpp, and its sends and receives in
/// peer_calls.hpp. It belongs to one rank, which uses it from one thread at a time.
class ACTORS_EXPORT communicator : public detail::peer_calls<detail::call_style::blocking> {
public:
  /// A communicator with no ranks, on which every call is a `usage_error`.
  communicator() = default;
  explicit communicator(std::shared_ptr<detail::member> self);

  /// Whether this rank is a member.
  explicit operator bool() const { return member_ != nullptr; }

  /// The same calls, returning at once with a `request` or `result`.
  async_communicator async() const;

  /// The name in reports: `world`, or the label of the call that made it.
  const std::string& name() const;

  /// This rank's number among the members on its host.
  int local_rank() const;

  /// The number in the world of the member `rank`.
  int world_rank(int rank) const;

  /// Makes a communicator of the ranks that give the same `color`, ordered by `key` and then by
  /// rank. A rank that gives `no_color` gets one with no ranks. Must agree: label.
  communicator split(int color, int key, const call_info& info = {}) const;

  /// Makes a communicator of the members on this rank's host. Must agree: label.
  communicator split_by_host(const call_info& info = {}) const;

  /// Makes a communicator of the same ranks with a sequence of its own. Must agree: label.
  communicator duplicate(const call_info& info = {}) const;

  /// After a verdict, makes a working communicator of the members that call this too, in their old
  /// order. It waits until every other member is lost, has ended or has dropped this communicator.
  /// On the smaller side of a network split it throws the verdict `lost`. Must agree: label.
  communicator shrink(const call_info& info = {}) const;

private:
  friend class detail::member;
};

/// The non-blocking face of a `communicator`. Its calls match the blocking ones.
class ACTORS_EXPORT async_communicator : public detail::peer_calls<detail::call_style::async> {
public:
  result<communicator> split(int color, int key, const call_info& info = {}) const;
  result<communicator> split_by_host(const call_info& info = {}) const;
  result<communicator> duplicate(const call_info& info = {}) const;
  result<communicator> shrink(const call_info& info = {}) const;

private:
  friend class communicator;

  async_communicator(std::shared_ptr<detail::member> self, int rank, int size) {
    member_ = std::move(self);
    rank_ = rank;
    size_ = size;
  }
};

inline async_communicator communicator::async() const {
  return {member_, rank_, size_};
}

} // namespace actors
