#pragma once

#include "actors/detail/call_args.hpp"
#include "protocol/call_stack.hpp"

#include <functional>
#include <source_location>
#include <string_view>

namespace actors::detail {

/// One rank's call: its arguments, and all that must agree folded into two words. It owns nothing.
struct call {
  call_args args;
  std::string_view label;
  std::source_location site;
  /// With `extent::fixed`, the elements that one rank gives to another; with `at_most`, the limit.
  std::size_t count = 0;
  /// A hash of what must agree beyond the named fields: a list of counts, or a checked value.
  std::uint64_t digest = 0;
  /// Equal on all ranks exactly when their calls agree.
  std::uint64_t fingerprint = 0;
  /// Sums to zero over all ranks exactly when each pair agrees on its count.
  std::uint64_t balance = 0;
  /// Set if the job keeps stacks.
  const call_stack* stack = nullptr;
  /// Whether the buffers that it uses are in a GPU's memory.
  bool on_device = false;

  /// With `extent::fixed`, the bytes that one rank gives to another.
  std::size_t part_bytes() const { return args.type != nullptr ? count * args.type->size : 0; }

  /// With `extent::fixed`, the bytes of a whole input among `members`.
  std::size_t input_bytes(int members) const {
    bool is_divided = args.what == operation::scatter || args.what == operation::reduce_scatter ||
                      args.what == operation::all_to_all;
    return part_bytes() * (is_divided ? members : 1);
  }
};

constexpr bool has_count(extent shape) {
  return shape == extent::fixed || shape == extent::at_most;
}

constexpr bool is_rooted(operation what) {
  return what == operation::broadcast || what == operation::reduce || what == operation::gather ||
         what == operation::scatter;
}

constexpr bool is_scan(operation what) {
  return what == operation::scan || what == operation::exclusive_scan;
}

constexpr bool is_reduction(operation what) {
  return what == operation::reduce || what == operation::all_reduce ||
         what == operation::reduce_scatter || is_scan(what);
}

constexpr bool is_transfer(operation what) {
  return what == operation::send || what == operation::recv;
}

constexpr bool is_graph_call(operation what) {
  return what == operation::capture || what == operation::end_capture || what == operation::replay;
}

/// Whether a call waits for a peer's handlers.
constexpr bool awaits_handler(operation what) {
  return what == operation::ask || what == operation::inbox_send;
}

/// Whether a call has one other end, and is no collective.
constexpr bool has_peer(operation what) {
  return is_transfer(what) || awaits_handler(what);
}

constexpr bool is_inbox_call(operation what) {
  return what >= operation::open_inbox;
}

/// Whether a call is complete once it is agreed.
constexpr bool is_bare(operation what) {
  return what == operation::barrier || what == operation::duplicate ||
         what == operation::check_same || what == operation::shrink || is_inbox_call(what);
}

/// Whether ranks agree on counts pair by pair, each knowing only its own.
constexpr bool has_pair_counts(const call_args& args) {
  return args.shape == extent::per_rank && args.what != operation::all_gather &&
         args.what != operation::reduce_scatter;
}

/// Calls `gives(to, count)` and `takes(from, count)` for each part of a call with pair counts.
template <class Gives, class Takes>
void for_each_pair_count(const call_args& args, Gives gives, Takes takes) {
  std::size_t element_size = args.type != nullptr ? args.type->size : 1;
  if (args.what == operation::gather)
    gives(args.peer, args.in.size() / element_size);
  if (args.what == operation::scatter)
    takes(args.peer, args.out.size() / element_size);
  for (std::size_t to = 0; to < args.in_counts.size(); ++to)
    gives(static_cast<int>(to), args.in_counts[to]);
  for (std::size_t from = 0; from < args.out_counts.size(); ++from)
    takes(static_cast<int>(from), args.out_counts[from]);
}

/// The same on every host, whatever its standard library. It is 0 for no text.
std::uint64_t hash_text(std::string_view text);

/// Whether calls from different lines can agree.
enum class site_rule : std::uint8_t { ignored, compared };

/// Fills in the digest, fingerprint and balance of the call that member `rank` makes.
void sign(call& made, int rank, site_rule sites);

/// The name that a user knows the call by, such as `all_gather_v`.
std::string_view call_name(operation what, extent shape);

std::string_view op_name(reduce_op op);

} // namespace actors::detail
