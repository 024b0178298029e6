#include "protocol/call.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>

namespace actors::detail {

namespace {

std::uint64_t hash_bytes(std::span<const std::byte> bytes) {
  return hash_text({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

// The sender of a part adds its hash and the receiver takes it away, so the ranks' balances cancel
// unless some pair differs. Empty parts are left out, so that neither end has to list them.
std::uint64_t balance_of(const call_args& args, int rank) {
  auto hash = [](int from, int to, std::size_t count) {
    return count == 0 ? 0 : mix(mix(mix(0, from), to), count);
  };
  std::uint64_t balance = 0;
  for_each_pair_count(
      args, [&](int to, std::size_t count) { balance += hash(rank, to, count); },
      [&](int from, std::size_t count) { balance -= hash(from, rank, count); });
  return balance;
}

/// The part of a fingerprint that few calls have. It also sets the digest and the balance.
[[gnu::noinline]] std::uint64_t rare_terms(call& made, int rank, site_rule sites) {
  const call_args& args = made.args;
  if (args.what == operation::check_same)
    made.digest = hash_bytes(args.in);
  else if (has_pair_counts(args))
    made.balance = balance_of(args, rank);
  else if (args.shape == extent::per_rank)
    made.digest =
        hash_bytes(std::as_bytes(args.in_counts.empty() ? args.out_counts : args.in_counts));

  std::uint64_t terms = made.digest;
  if (args.op.user != nullptr)
    terms += mix(1, hash_text(args.op.user->name(args.op.state)));
  if (sites == site_rule::compared)
    terms += mix(hash_text(made.site.file_name()), made.site.line());
  return terms;
}

} // namespace

std::uint64_t hash_text(std::string_view text) {
  return text.empty() ? 0 : XXH3_64bits(text.data(), text.size());
}

// Each term is a bijection of its field, so calls that differ in one field never share a
// fingerprint, and the terms can be computed side by side.
void sign(call& made, int rank, site_rule sites) {
  const call_args& args = made.args;
  made.fingerprint = args.type != nullptr ? args.type->id : 0;
  if (!is_transfer(args.what)) {
    std::uint64_t head = static_cast<std::uint64_t>(args.what) |
                         static_cast<std::uint64_t>(args.shape) << 8U |
                         static_cast<std::uint64_t>(args.op.builtin) << 16U |
                         static_cast<std::uint64_t>(args.peer) << 32U;
    made.fingerprint +=
        scramble(head ^ 0x243f6a8885a308d3U) + scramble(made.count ^ 0x13198a2e03707344U);
    if (args.what == operation::check_same || args.shape == extent::per_rank ||
        args.op.user != nullptr || sites == site_rule::compared)
      made.fingerprint += rare_terms(made, rank, sites);
  }
  if (!made.label.empty())
    made.fingerprint += hash_text(made.label);
}

std::string_view call_name(operation what, extent shape) {
  using by_extent = std::array<std::string_view, 4>;
  static constexpr auto names = std::to_array<by_extent>({
      {"barrier"},
      {"broadcast", "", "broadcast_value"},
      {"reduce"},
      {"all_reduce"},
      {"all_gather", "all_gather_v", "all_gather_value"},
      {"reduce_scatter", "reduce_scatter_v"},
      {"gather", "gather_v", "gather_value"},
      {"scatter", "scatter_v", "scatter_value"},
      {"all_to_all", "all_to_all_v"},
      {"scan"},
      {"exclusive_scan"},
      {"", "", "exchange"},
      {"split"},
      {"duplicate"},
      {"check_same"},
      {"shrink"},
      {"capture"},
      {"end_capture"},
      {"graph.launch"},
      {"send", "", "send_value"},
      {"recv", "", "recv_value", "recv_up_to"},
      {"inbox"},
      {"until_quiet"},
      {"inbox.ask"},
      {"inbox.send"},
  });
  return names.at(static_cast<std::size_t>(what)).at(static_cast<std::size_t>(shape));
}

std::string_view op_name(reduce_op op) {
  static constexpr auto names = std::to_array<std::string_view>(
      {"sum", "prod", "min", "max", "avg", "logical_and", "logical_or", "logical_xor", "bit_and",
       "bit_or", "bit_xor", "min_loc", "max_loc"});
  auto index = static_cast<std::size_t>(op);
  return index < names.size() ? names[index] : "an unknown operator";
}

} // namespace actors::detail
