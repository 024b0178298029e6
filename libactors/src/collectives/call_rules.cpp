#include "collectives/call_rules.hpp"

#include "actors/call_info.hpp"
#include "actors/error.hpp"
#include "protocol/call_record.hpp"

#include <fmt/format.h>

#include <numeric>

namespace actors::detail {

namespace {

template <class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void
refuse_with(const call& made, fmt::format_string<Args...> problem, Args... args) {
  refuse(made, fmt::vformat(problem, fmt::make_format_args(args...)));
}

class checker {
public:
  checker(call& made, int rank, int size)
      : made_(made), args_(made.args), rank_(rank), size_(size), is_root_(rank == made.args.peer) {}

  void check_peer() const;
  void check_operator() const;
  void check_parcels();
  void check_buffers();
  void check_pointers() const;

private:
  std::size_t count_of(std::span<const std::byte> data) const {
    return data.size() / args_.type->size;
  }

  /// Checks that `whole` has a part for each member, and returns this member's.
  std::span<const std::byte> own_part(std::span<const std::byte> whole, counts sizes,
                                      const char* name) const;

  /// Checks that `part` is as long as `place`, and is either it or apart from `whole`.
  void check_part(std::span<const std::byte> part, std::span<const std::byte> place,
                  std::span<const std::byte> whole, const char* name) const;

  void set_count(std::span<const std::byte> part) {
    made_.count = has_count(args_.shape) ? count_of(part) : 0;
  }

  call& made_;
  call_args& args_;
  int rank_;
  int size_;
  bool is_root_;
};

void checker::check_peer() const {
  if ((args_.peer < 0 || args_.peer >= size_) &&
      (!is_transfer(args_.what) || args_.peer != no_rank))
    refuse_with(made_, "{} {} is out of range for a communicator of {}",
                is_transfer(args_.what) ? "rank" : "root", args_.peer, size_);
}

void checker::check_operator() const {
  if (args_.op.user != nullptr)
    return;
  if (!fits(args_.op.builtin, *args_.type))
    refuse_with(made_, "{} does not apply to {}", op_name(args_.op.builtin),
                type_name(*args_.type));
  if (args_.op.builtin == reduce_op::avg && is_scan(args_.what))
    refuse(made_, "avg has no running total");
}

void checker::check_parcels() {
  bool has_one_each =
      args_.what == operation::exchange || (args_.what == operation::scatter && is_root_);
  if (has_one_each && std::cmp_not_equal(args_.parcels.count, size_))
    refuse_with(made_, "it needs one parcel for each of {} ranks, but has {}", size_,
                args_.parcels.count);
  if (args_.what == operation::broadcast && !is_root_)
    args_.in = {};
}

std::span<const std::byte> checker::own_part(std::span<const std::byte> whole, counts sizes,
                                             const char* name) const {
  if (args_.shape == extent::fixed) {
    if (whole.size() != made_.part_bytes() * size_)
      refuse_with(made_, "the {} has {} elements, but {} ranks of {} need {}", name,
                  count_of(whole), size_, made_.count, made_.count * size_);
    return whole.subspan(made_.part_bytes() * rank_, made_.part_bytes());
  }
  if (std::cmp_not_equal(sizes.size(), size_))
    refuse_with(made_, "the {} needs one count for each of {} ranks, but has {}", name, size_,
                sizes.size());
  if (sizes.data() == nullptr)
    refuse_with(made_, "the counts of the {} are a null pointer", name);
  std::size_t total = 0;
  for (std::size_t count : sizes)
    if (__builtin_add_overflow(total, count, &total))
      refuse_with(made_, "the counts of the {} add up to more than 2^64; is one negative?", name);
  if (total != count_of(whole))
    refuse_with(made_, "the {} has {} elements, but its counts add up to {}", name, count_of(whole),
                total);
  std::size_t before = std::reduce(sizes.begin(), sizes.begin() + rank_);
  return whole.subspan(before * args_.type->size, sizes[rank_] * args_.type->size);
}

void checker::check_part(std::span<const std::byte> part, std::span<const std::byte> place,
                         std::span<const std::byte> whole, const char* name) const {
  if (part.size() != place.size())
    refuse_with(made_, "the {} has {} elements, but needs {}", name, count_of(part),
                count_of(place));
  if (part.data() != place.data() && overlap(part, whole))
    refuse(made_, "the input and the output overlap, and not as in a call in place");
}

void checker::check_buffers() {
  switch (args_.what) {
  case operation::broadcast:
  case operation::scatter:
  case operation::reduce_scatter:
    set_count(args_.out);
    if (!is_root_ && is_rooted(args_.what)) {
      args_.in = {};
      args_.in_counts = {};
    } else {
      check_part(args_.out,
                 args_.what == operation::broadcast ? args_.in
                                                    : own_part(args_.in, args_.in_counts, "input"),
                 args_.in, "output");
    }
    return;
  case operation::gather:
  case operation::all_gather:
  case operation::split:
    set_count(args_.in);
    if (!is_root_ && is_rooted(args_.what)) {
      args_.out = {};
      args_.out_counts = {};
    } else {
      check_part(args_.in, own_part(args_.out, args_.out_counts, "output"), args_.out, "input");
    }
    return;
  case operation::all_to_all:
    set_count(args_.in.first(args_.in.size() / size_));
    if (args_.shape == extent::fixed && count_of(args_.in) % size_ != 0)
      refuse_with(made_, "the input's {} elements do not divide among {} ranks", count_of(args_.in),
                  size_);
    if (std::size_t given = count_of(own_part(args_.in, args_.in_counts, "input")),
        taken = count_of(own_part(args_.out, args_.out_counts, "output"));
        given != taken)
      refuse_with(made_, "it sends {} elements to itself, but expects {}", given, taken);
    if (overlap(args_.in, args_.out))
      refuse(made_, "the input and the output overlap");
    return;
  case operation::recv:
    set_count(args_.out);
    return;
  default:
    set_count(args_.in);
    if (args_.what == operation::reduce && !is_root_)
      args_.out = {};
    else if (is_reduction(args_.what))
      check_part(args_.out, args_.in, args_.in, "output");
  }
}

// It follows the other checks, which empty the buffers that this member does not use.
void checker::check_pointers() const {
  auto is_null = [](std::span<const std::byte> data) {
    return data.data() == nullptr && !data.empty();
  };
  if ((is_null(args_.in) || is_null(args_.out)) && args_.peer != no_rank)
    refuse_with(made_, "the {} is a null pointer with {} elements",
                is_null(args_.out) ? "output" : "input",
                count_of(is_null(args_.out) ? args_.out : args_.in));
}

[[gnu::noinline]] void check_fully(call& made, int rank, int size) {
  checker checks{made, rank, size};
  checks.check_peer();
  if (is_reduction(made.args.what))
    checks.check_operator();
  if (made.args.shape == extent::any)
    checks.check_parcels();
  else
    checks.check_buffers();
  checks.check_pointers();
}

} // namespace

void check_call(call& made, int rank, int size) {
  const call_args& args = made.args;
  if (args.type == nullptr || is_inbox_call(args.what))
    return;
  // The commonest call, an all_reduce in place, has little to get wrong.
  if (args.what == operation::all_reduce && args.in.data() == args.out.data() &&
      args.in.data() != nullptr && args.in.size() == args.out.size() &&
      fits(args.op.builtin, *args.type))
    made.count = args.in.size() / args.type->size;
  else
    check_fully(made, rank, size);
}

void refuse(const call& made, std::string_view problem) {
  call_record place{.file = made.site.file_name(), .line = made.site.line()};
  throw usage_error{fmt::format("{} at {}: {}", call_name(made.args.what, made.args.shape),
                                site_of(place), problem)};
}

} // namespace actors::detail
