#pragma once

// Reductions over the members' own buffers, in rank order. They go block by block, so that the
// running total stays in the first-level cache and each input is read once. A block is read from
// all members before it is written to any, which makes calls in place safe.

#include "reduce/reducer.hpp"
#include "transport/direct.hpp"

namespace actors::detail {

/// Folds `elements` of the inputs, counted from `offset` bytes into each, into the same of `out`.
/// With no members it writes the identity.
void fold_into_one(const call& mine, const all_peer_buffers& all, std::size_t offset,
                   std::byte* out, slice elements);

/// Folds `elements` of the inputs into every output, by way of member `rank`'s.
void fold_into_all(const call& mine, const all_peer_buffers& all, int rank, slice elements);

/// Writes the running totals of `elements` to every output.
void scan_into_all(const call& mine, const all_peer_buffers& all, slice elements);

/// Adds the inputs of `members` to `total`, which holds those of all before them. It may be the
/// first member's input.
void fold_onto(const call& mine, const all_peer_buffers& all, slice members, std::byte* total,
               slice elements);

} // namespace actors::detail
