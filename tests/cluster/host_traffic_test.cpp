// The collectives across hosts, with all ranks in one thread: their results, and what crosses the
// network.

#include "collectives/call_rules.hpp"
#include "collectives/link_channel.hpp"
#include "transport/mailbox/mailbox_transport.hpp"

#include <doctest/doctest.h>

#include <deque>
#include <numeric>
#include <random>

namespace actors::detail {
namespace {

using number = std::uint32_t;
using numbers = std::vector<number>;
using lengths = std::vector<std::size_t>;

/// Each rank's host.
using host_list = std::vector<int>;

host_list even_hosts(int hosts, int ranks_each) {
  host_list all;
  for (int host = 0; host < hosts; ++host)
    all.insert(all.end(), ranks_each, host);
  return all;
}

/// A part of up to 256 numbers is small.
constexpr std::size_t piece_bytes = 4096;

struct traffic {
  std::size_t packets = 0;
  std::size_t bytes = 0;
};

/// Makes one call on every rank of a job.
class job_on_hosts {
public:
  explicit job_on_hosts(host_list hosts, bool keeps_rank_order = false)
      : size(static_cast<int>(hosts.size())), hosts_(std::move(hosts)) {
    std::vector<placement::process> processes;
    for (int host : hosts_)
      processes.push_back({.host = host});
    placement where{processes, 0};
    world_->ranks.resize(hosts_.size());
    std::iota(world_->ranks.begin(), world_->ranks.end(), 0);
    for (int rank : world_->ranks) {
      wires_.emplace_back(rank, std::bind_front(&job_on_hosts::carry, this, rank));
      channels_.emplace_back(wires_.back(), world_,
                             link_layout{world_->ranks, rank, where, piece_bytes, keeps_rank_order},
                             nullptr);
    }
  }

  /// The ranks take their steps in a random order.
  void call_with(const std::function<call_args(int rank)>& arguments) {
    auto hosts = static_cast<std::size_t>(std::ranges::max(hosts_)) + 1;
    sent = received = std::vector<traffic>(hosts);
    tallies = far_tallies = carried = lengths(hosts_.size());
    std::vector<call> calls(hosts_.size());
    for (int rank : world_->ranks) {
      calls[rank].args = arguments(rank);
      check_call(calls[rank], rank, size);
      sign(calls[rank], rank, site_rule::ignored);
      channels_[rank].begin(calls[rank]);
    }
    for (std::vector<int> busy = world_->ranks; !busy.empty();) {
      std::ranges::shuffle(busy, random_);
      has_moved_ = false;
      std::erase_if(busy, [&](int rank) {
        step_result result = channels_[rank].advance(effort::full);
        has_moved_ = has_moved_ || result == step_result::moved || result == step_result::complete;
        return result == step_result::complete;
      });
      if (!has_moved_)
        FAIL("the ranks wait for each other");
    }
    CHECK(std::ranges::none_of(wires_, &mailbox_transport::has_unread));
  }

  int size;
  /// By host: the last call's payloads on the network.
  std::vector<traffic> sent;
  std::vector<traffic> received;
  /// By rank: the packets of its agreement, those of them on the network, and the bytes on them.
  lengths tallies;
  lengths far_tallies;
  lengths carried;

private:
  void carry(int from, int to, mailbox_message message) {
    bool is_far = hosts_[from] != hosts_[to];
    const auto* packet = std::get_if<owned_packet>(&message);
    if (packet == nullptr) {
      ++tallies[from];
      carried[from] += std::get<tally_message>(message).inputs.size();
      far_tallies[from] += is_far ? 1 : 0;
    } else if (is_far) {
      std::size_t bytes = packet->parcel
                              ? packet->parcel_type->bytes(packet->parcel.get(), 0).size()
                              : packet->payload.size();
      for (traffic* count : {&sent[hosts_[from]], &received[hosts_[to]]}) {
        ++count->packets;
        count->bytes += bytes;
      }
    }
    has_moved_ = true;
    wires_[to].accept(std::move(message));
  }

  host_list hosts_;
  std::shared_ptr<communicator_info> world_ =
      std::make_shared<communicator_info>(communicator_info{1, "world", {}});
  std::deque<mailbox_transport> wires_;
  std::deque<link_channel> channels_;
  std::mt19937 random_{1};
  bool has_moved_ = false;
};

std::size_t most(const std::vector<traffic>& hosts, std::size_t traffic::* of) {
  return std::ranges::max(hosts, {}, of).*of;
}

/// What `from` has for `to`. A thousand ranks' sum fits.
numbers part_of(int from, int to, std::size_t count) {
  numbers part(count);
  std::iota(part.begin(), part.end(), from * 7919 + to * 104'729 % 65'521);
  return part;
}

numbers joined(const std::vector<numbers>& parts) {
  numbers whole;
  for (const numbers& part : parts)
    whole.insert(whole.end(), part.begin(), part.end());
  return whole;
}

lengths lengths_of(const std::vector<numbers>& parts) {
  lengths all(parts.size());
  std::ranges::transform(parts, all.begin(), &numbers::size);
  return all;
}

/// How many numbers go from one rank to another.
using count_rule = std::function<std::size_t(int from, int to)>;

count_rule always(std::size_t count) {
  return [count](int /*from*/, int /*to*/) { return count; };
}

/// Empty, small and large parts side by side, and some at the limit of the small ones.
std::size_t ragged(int from, int to) {
  return std::array<std::size_t, 7>{0, 3, 1500, 256, 0, 257, 100}[(from * 3 + to * 2) % 7];
}

/// One rank's arguments to a call that moves parts, and what it must get.
struct moving_rank {
  std::vector<numbers> given;
  std::vector<numbers> expected;
  numbers in = joined(given);
  numbers out = numbers(joined(expected).size());
  lengths in_counts = given.size() > 1 ? lengths_of(given) : lengths{};
  lengths out_counts = expected.size() > 1 ? lengths_of(expected) : lengths{};
  std::vector<numbers> parcels = {};
};

moving_rank rank_that_moves(operation what, int rank, int size, int root, const count_rule& count) {
  auto part = [&](int from, int to) {
    bool is_common = what == operation::broadcast || what == operation::all_gather;
    return is_common ? part_of(from, 0, count(from, 0)) : part_of(from, to, count(from, to));
  };
  bool is_for_all = what == operation::all_to_all || what == operation::exchange;
  std::vector<numbers> given;
  std::vector<numbers> expected;
  for (int peer = 0; peer < size; ++peer) {
    if (is_for_all || (what == operation::scatter ? rank == root : peer == root))
      given.push_back(part(rank, peer));
    if (!is_rooted(what) || (what == operation::gather ? rank == root : peer == root))
      expected.push_back(part(peer, rank));
  }
  return {given, expected};
}

void check_moving(job_on_hosts& job, operation what, extent shape, int root,
                  const count_rule& count) {
  INFO(call_name(what, shape), " with root ", root, " and ", count(0, 0), " numbers");
  bool is_in_place =
      what == operation::broadcast || what == operation::scatter || what == operation::exchange;
  std::deque<moving_rank> ranks;
  job.call_with([&](int rank) {
    moving_rank& own = ranks.emplace_back(rank_that_moves(what, rank, job.size, root, count));
    if (shape == extent::any) {
      own.parcels = is_in_place ? own.given : std::vector<numbers>(own.expected.size());
      own.parcels.resize(std::max(own.parcels.size(), own.expected.size()));
      return parcel_args_for(what, bytes_of(own.in), own.parcels.data(), own.parcels.size(), root);
    }
    call_args args = args_for(what, own.in, own.out, root);
    return shape == extent::fixed ? args : with_counts(args, own.in_counts, own.out_counts);
  });
  // The root of a scatter keeps its own container where it is.
  if (shape == extent::any && what == operation::scatter)
    ranks[root].parcels = {ranks[root].parcels[root]};
  CHECK(std::ranges::all_of(ranks, [&](const moving_rank& each) {
    return shape == extent::any ? each.parcels == each.expected : each.out == joined(each.expected);
  }));
}

number add(number so_far, number next) {
  return so_far + next;
}

/// It neither commutes nor associates.
number append(number so_far, number next) {
  return so_far * 31 + next;
}

const auto& in_order() {
  static const user_op op{"append",
                          [](number so_far, number next) { return append(so_far, next); }};
  return op;
}

/// Makes a reduction in place, and compares each rank's result with a plain loop's.
void check_folding(job_on_hosts& job, operation what, extent shape, int root,
                   const count_rule& count, erased_op op = {}) {
  INFO(call_name(what, shape), " with root ", root, " and ", count(0, 0), " numbers");
  std::vector<numbers> data(job.size);
  lengths counts;
  for (int rank = 0; rank < job.size; ++rank)
    if (what == operation::reduce_scatter || rank == 0)
      counts.push_back(count(0, rank));
  for (int rank = 0; rank < job.size; ++rank)
    data[rank] = part_of(rank, 0, std::reduce(counts.begin(), counts.end()));
  std::vector<numbers> prefixes = data;
  for (int rank = 1; rank < job.size; ++rank)
    std::ranges::transform(prefixes[rank - 1], data[rank], prefixes[rank].begin(),
                           op.user != nullptr ? append : add);
  if (op.builtin == reduce_op::avg)
    for (number& each : prefixes.back())
      each /= job.size;

  auto result_in = [&](numbers& whole, int rank) {
    if (what != operation::reduce_scatter)
      return std::span{whole}.first(what == operation::reduce && rank != root ? 0 : whole.size());
    return std::span{whole}.subspan(std::reduce(counts.begin(), counts.begin() + rank),
                                    counts[rank]);
  };
  job.call_with([&](int rank) {
    std::span<number> out = result_in(data[rank], rank);
    call_args args = args_for(what, data[rank], out, root);
    args.op = op;
    return shape == extent::fixed ? args : with_counts(args, counts, {});
  });
  int wrong = 0;
  for (int rank = 0; rank < job.size; ++rank) {
    numbers& expected = what == operation::scan ? prefixes[rank] : prefixes.back();
    wrong += std::ranges::equal(result_in(data[rank], rank), result_in(expected, rank)) ? 0 : 1;
  }
  CHECK(wrong == 0);
}

/// Equal hosts, interleaved ones, uneven ones of which one has a single rank, and single ranks.
std::vector<host_list> placements() {
  return {even_hosts(2, 4),
          {0, 1, 2, 0, 1, 2, 0, 1, 2},
          {0, 1, 1, 2, 1, 3, 3, 1, 2, 1, 3},
          even_hosts(5, 1)};
}

TEST_CASE("parts reach their ranks wherever those are") {
  using enum operation;
  for (const host_list& hosts : placements()) {
    job_on_hosts job{hosts};
    INFO(job.size, " ranks");
    for (operation what : {broadcast, gather, scatter, all_gather, all_to_all}) {
      for (int root : is_rooted(what) ? std::vector{0, 3, job.size - 1} : std::vector{0}) {
        // The agreement carries less than the largest of these, unless the call has only one input.
        for (std::size_t count : {0, 2, 256, 1100, what == broadcast ? 9000 : 257})
          check_moving(job, what, extent::fixed, root, always(count));
        if (what != broadcast)
          check_moving(job, what, extent::per_rank, root, ragged);
        check_moving(job, what == all_to_all ? exchange : what, extent::any, root, ragged);
      }
    }
  }
}

TEST_CASE("reductions are right wherever the ranks are, and a user's operator keeps the order") {
  using enum operation;
  for (const host_list& hosts : placements()) {
    job_on_hosts job{hosts};
    INFO(job.size, " ranks");
    for (erased_op op : {erased_op{}, erased_op{reduce_op::avg}, erase_op<number>(in_order())}) {
      for (std::size_t count : {3, 5500, 23'001}) {
        check_folding(job, reduce, extent::fixed, 0, always(count), op);
        check_folding(job, reduce, extent::fixed, job.size - 2, always(count), op);
        check_folding(job, all_reduce, extent::fixed, 0, always(count), op);
      }
      for (std::size_t count : {3, 256, 1100})
        check_folding(job, reduce_scatter, extent::fixed, 0, always(count), op);
      check_folding(job, reduce_scatter, extent::per_rank, 0, ragged, op);
    }
    check_folding(job, scan, extent::fixed, 0, always(1500), erase_op<number>(in_order()));
  }
}

TEST_CASE("payloads of several windows cross hosts whole") {
  using enum operation;
  constexpr std::size_t count = tuning::window_bytes_across_hosts / sizeof(number) + 9;
  job_on_hosts job{{0, 1, 0}};
  check_moving(job, all_gather, extent::any, 0, always(count));
  check_folding(job, reduce, extent::fixed, 2, always(count));
  check_folding(job, reduce_scatter, extent::fixed, 0, always(count));
  check_folding(job, all_reduce, extent::fixed, 0, always(2 * count));
}

TEST_CASE("an average of reals scales each input once, and all ranks get the same bits") {
  job_on_hosts job{{0, 1, 1, 2, 1, 2, 1}};
  for (std::size_t count : {3, 2900, 9000}) {
    std::deque<std::vector<double>> data;
    job.call_with([&](int rank) {
      std::vector<double>& own = data.emplace_back(count, 0.1 * rank);
      return reducing_args_for(operation::all_reduce, own, own, avg);
    });
    auto [least, greatest] = std::ranges::minmax(data.front());
    CHECK(least == doctest::Approx(0.3));
    CHECK(greatest == doctest::Approx(0.3));
    CHECK(std::ranges::count(data, data.front()) == job.size);
  }
}

TEST_CASE("a rank's work in a small call grows with the logarithm of the number of hosts") {
  for (std::size_t doublings : {1, 3, 5, 7}) {
    job_on_hosts job{even_hosts(1 << doublings, 8)};
    check_folding(job, operation::all_reduce, extent::fixed, 0, always(2));
    CHECK(std::ranges::max(job.far_tallies) == doublings);
    CHECK(std::ranges::max(job.tallies) == doublings + 3);
    CHECK(most(job.sent, &traffic::packets) == 0);
  }
  job_on_hosts job{even_hosts(100, 3)};
  check_folding(job, operation::all_reduce, extent::fixed, 0, always(2));
  CHECK(std::ranges::max(job.far_tallies) == 7);
}

TEST_CASE("the same bytes reach a host once") {
  constexpr std::size_t count = 5000;
  constexpr std::size_t bytes = count * sizeof(number);
  job_on_hosts job{{0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3, 4, 4, 4}};
  for (extent shape : {extent::fixed, extent::any}) {
    check_moving(job, operation::broadcast, shape, 6, always(count));
    for (int host : {0, 1, 2, 3, 4})
      CHECK(job.received[host].bytes == (host == 2 ? 0 : bytes));
    CHECK(most(job.sent, &traffic::bytes) == 2 * bytes);
  }
  for (extent shape : {extent::fixed, extent::per_rank, extent::any}) {
    check_moving(job, operation::all_gather, shape, 0, always(count));
    for (const traffic& host : job.received)
      CHECK(host.bytes == 12 * (bytes + (shape == extent::any ? sizeof(std::size_t) : 0)));
  }
}

TEST_CASE("a host sends one total of a reduction, however many ranks it has") {
  constexpr std::size_t count = 32'000;
  constexpr std::size_t bytes = count * sizeof(number);
  for (int ranks_each : {1, 4}) {
    job_on_hosts job{even_hosts(5, ranks_each)};
    for (erased_op op : {erased_op{}, erased_op{reduce_op::avg}}) {
      check_folding(job, operation::all_reduce, extent::fixed, 0, always(count), op);
      CHECK(most(job.sent, &traffic::bytes) == doctest::Approx(2.0 * 4 / 5 * bytes).epsilon(0.01));
    }
    check_folding(job, operation::reduce, extent::fixed, 3, always(count));
    CHECK(most(job.sent, &traffic::bytes) == bytes);
    CHECK(most(job.received, &traffic::bytes) == 2 * bytes);
    check_folding(job, operation::reduce_scatter, extent::fixed, 0, always(count / job.size));
    CHECK(most(job.sent, &traffic::bytes) == bytes * 4 / 5);
    check_folding(job, operation::scan, extent::fixed, 0, always(count));
    CHECK(most(job.sent, &traffic::bytes) == bytes);
  }
}

TEST_CASE("in rank order every input crosses the network, but a total reaches a host once") {
  constexpr std::size_t count = 32'000;
  job_on_hosts job{even_hosts(2, 4), true};
  check_folding(job, operation::all_reduce, extent::fixed, 0, always(count));
  CHECK(most(job.received, &traffic::bytes) == (4 + 1) * count * sizeof(number) / 2);
}

TEST_CASE("small parts share their packets between hosts") {
  using enum operation;
  job_on_hosts job{even_hosts(16, 4)};
  for (extent shape : {extent::fixed, extent::per_rank, extent::any}) {
    // The lengths of containers go ahead of them.
    std::size_t passes = shape == extent::any ? 2 : 1;
    check_moving(job, gather, shape, 5, always(100));
    CHECK(most(job.received, &traffic::packets) == passes * 15);
    check_moving(job, scatter, shape, 5, always(100));
    CHECK(most(job.sent, &traffic::packets) == passes * 15);
    check_moving(job, shape == extent::any ? exchange : all_to_all, shape, 0, always(100));
    CHECK(most(job.sent, &traffic::packets) == passes * 60);
    CHECK(most(job.sent, &traffic::bytes) == (400 + (passes - 1) * sizeof(std::size_t)) * 4 * 60);
    // The rounds have the parts of 1, 2, 4 and 8 hosts, of which a piece holds 4.
    check_moving(job, all_gather, shape, 0, always(64));
    CHECK(most(job.sent, &traffic::packets) == 5 + (passes - 1) * 4);
  }
  check_folding(job, reduce_scatter, extent::fixed, 0, always(100));
  CHECK(most(job.sent, &traffic::packets) == 15);
  // Three pieces go up the tree of hosts, and come down to two children.
  check_folding(job, all_reduce, extent::fixed, 0, always(3 * piece_bytes / sizeof(number)));
  CHECK(most(job.sent, &traffic::packets) == 9);
}

TEST_CASE("each of two ranks sends only what the other needs, in the packet that agrees") {
  using enum operation;
  constexpr std::size_t count = 5000;
  constexpr std::size_t bytes = count * sizeof(number);
  job_on_hosts job{{0, 1}};
  auto check_carried = [&](std::size_t by_first, std::size_t by_second) {
    CHECK(job.carried == lengths{by_first, by_second});
    CHECK(most(job.sent, &traffic::packets) == 0);
  };
  for (operation what : {broadcast, scatter, gather, all_gather, all_to_all}) {
    check_moving(job, what, extent::fixed, is_rooted(what) ? 1 : 0, always(count));
    check_carried(what == broadcast || what == scatter ? 0 : bytes, what == gather ? 0 : bytes);
  }
  for (operation what : {reduce, scan, all_reduce, reduce_scatter}) {
    check_folding(job, what, extent::fixed, 0, always(count), erase_op<number>(in_order()));
    check_carried(what == reduce ? 0 : bytes, what == scan ? 0 : bytes);
  }
}

TEST_CASE("an empty part costs no packet between hosts") {
  job_on_hosts job{even_hosts(4, 4)};
  check_moving(job, operation::all_to_all, extent::per_rank, 0,
               [](int from, int to) { return to == from + 1 ? 10 : 0; });
  CHECK(most(job.sent, &traffic::packets) == 1);
}

} // namespace
} // namespace actors::detail
