#pragma once

// The collectives between members that can reach each other's memory. No payload is staged: each
// byte is read where its sender has it and written where its receiver wants it.

#include "transport/distance.hpp"
#include "transport/slices.hpp"

#include <vector>

namespace actors::detail {

/// What a member shows the others of its call.
struct peer_buffers {
  const std::byte* in;
  std::byte* out;
  const call* whole;
  /// Where each receiver's part of `in` starts, if the parts differ in length.
  const std::size_t* in_offsets;
};

/// Exposes `made`. `offsets` is storage that must outlive the call.
peer_buffers buffers_to_share(const call& made, std::vector<std::size_t>& offsets);

/// All members' buffers, which lie `stride` bytes apart.
class all_peer_buffers {
public:
  all_peer_buffers(const void* first, std::size_t stride, int members)
      : first_(static_cast<const std::byte*>(first)), stride_(stride), members_(members) {}

  int size() const { return members_; }

  all_peer_buffers first(int members) const { return {first_, stride_, members}; }

  const peer_buffers& operator[](int member) const {
    return *reinterpret_cast<const peer_buffers*>(first_ +
                                                  static_cast<std::size_t>(member) * stride_);
  }

private:
  const std::byte* first_;
  std::size_t stride_;
  int members_;
};

/// About how many bytes all members together work through in the call `mine`.
std::size_t work_bytes(const call& mine, const all_peer_buffers& all);

/// Whether all the work of `mine` fits in an `effort::brief`.
bool is_brief(const call& mine, const all_peer_buffers& all);

/// Into how many shares `mine` is best divided. Above the number of members it is a multiple of it.
std::size_t share_count(const call& mine, const all_peer_buffers& all);

/// Does one share of the work of all members. Shares touch no common output, so they can run side
/// by side. Of as many shares as members, share r is the one closest to member r's own memory.
void perform_share(const call& mine, int rank, const all_peer_buffers& all, share part);

/// Does that step of the part of member `rank`, in a division of the work that has members write
/// their own outputs where that keeps all busy. Returns whether there is a further step.
bool perform_nearby(const call& mine, int rank, const all_peer_buffers& all, std::size_t step);

/// Fills a share of the output of member `rank` alone, for a call with a fixed count. Of the others
/// it needs only `in`.
void perform_own(const call& mine, int rank, const all_peer_buffers& all, share part = {});

/// Whether `perform_as_sender` can carry out the call.
bool suits_senders(const call_args& args);

/// Copies a share of the input of member `rank` to all that are to have it, each in the way that
/// suits its distance.
void perform_as_sender(const call& mine, int rank, const all_peer_buffers& all, share part,
                       std::span<const distance_gauge> distances);

} // namespace actors::detail
