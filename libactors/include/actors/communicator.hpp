#pragma once

#include "actors/peer_calls.hpp"

#include <string>

namespace actors {

class async_communicator;

// A communicator's collectives are in collective_calls.hpp and value_calls.hpp, and its sends and
// receives in peer_calls.hpp.

/// A rank's handle on a set of ranks that make calls together. Copies share one sequence of calls.
///
/// It belongs to one rank, which uses it from one thread at a time.
class ACTORS_EXPORT communicator : public detail::peer_calls<detail::call_style::blocking> {
public:
  /// A communicator with no ranks, on which every call is a `usage_error`.
  communicator() = default;

  /// @private
  explicit communicator(std::shared_ptr<detail::member> self);

  /// Whether this rank is a member.
  explicit operator bool() const { return member_ != nullptr; }

  /// The same calls, returning at once with a `request` or `result`.
  async_communicator async() const;

  /// The name in reports: `world`, or the label of the call that made it.
  /// @no_ranks_error
  const std::string& name() const;

  /// This rank's number among the members on its host.
  /// @no_ranks_error
  int local_rank() const;

  /// The number in the world of a member.
  /// @param rank The member's number in this communicator.
  /// @throws usage_error if `rank` is out of range.
  int world_rank(int rank) const;

  /// Makes a communicator of the ranks that give the same `color`.
  /// @param color 0 or more; or `no_color`, to get a communicator with no ranks.
  /// @param key Orders the new ranks. Those with equal keys keep their order.
  /// @label_param
  /// @must_agree label.
  /// @throws usage_error if `color` is negative and not `no_color`.
  /// @call_errors
  communicator split(int color, int key, const call_info& info = {}) const;

  /// Makes a communicator of the members on this rank's host.
  /// @label_param
  /// @must_agree label.
  /// @call_errors
  communicator split_by_host(const call_info& info = {}) const;

  /// Makes a communicator of the same ranks with a sequence of its own.
  /// @label_param
  /// @must_agree label.
  /// @call_errors
  communicator duplicate(const call_info& info = {}) const;

  /// After a verdict, makes a working communicator of the members that call this too, in their old
  /// order. It waits until every other member is lost, has ended or has dropped this communicator.
  /// @label_param
  /// @must_agree label.
  /// @throws group_error of kind `lost`, on the smaller side of a network split.
  /// @call_errors
  communicator shrink(const call_info& info = {}) const;

private:
  friend class detail::member;
};

/// The non-blocking face of a `communicator`. Its calls match the blocking ones.
///
/// Each returns at once. Its buffers belong to it until its `request` or `result` is finished, so a
/// temporary container does not compile. The call itself throws any `usage_error`, and the request
/// any `group_error`.
class ACTORS_EXPORT async_communicator : public detail::peer_calls<detail::call_style::async> {
public:
  /// @copydoc communicator::split
  result<communicator> split(int color, int key, const call_info& info = {}) const;

  /// @copydoc communicator::split_by_host
  result<communicator> split_by_host(const call_info& info = {}) const;

  /// @copydoc communicator::duplicate
  result<communicator> duplicate(const call_info& info = {}) const;

  /// @copydoc communicator::shrink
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
