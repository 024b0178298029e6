// Carries out the steps of a plan to reshard.

#include "patterns/placement.hpp"
#include "patterns/typed.hpp"

#include <algorithm>

namespace actors::patterns {

namespace {

/// One step on one rank.
class resharder {
public:
  resharder(const sharded_array& array, const roles& from, const reshard_step& step,
            const call_info& info)
      : array_(array), device_(array.device()), grid_(array.grid()), from_(from), step_(step),
        info_(info), me_(grid_.all().rank()), held_(block(from, me_)),
        wanted_(block(step.result, me_)) {}

  buffer run(const buffer& in) const;

private:
  region block(const roles& layout, int rank) const {
    return block_of(grid_, array_.shape(), layout, rank);
  }

  const communicator& team() const {
    return step_.along.size() == 1 ? grid_.along(grid_.axes()[step_.along.front()].name)
                                   : grid_.all();
  }

  /// `part(rank in the mesh)` for each member of the team.
  template <class Part>
  std::vector<std::optional<region>> for_team(Part part) const;

  /// Whether the block becomes a term, and so has zeros where others hold the elements.
  bool makes_terms() const;

  /// The elements that `giver` gives to `taker`.
  std::optional<region> piece(int giver, int taker) const;

  void reduce_scatter(const buffer& in, const buffer& out) const;
  void move(const buffer& in, const buffer& out) const;

  const sharded_array& array_;
  device_context& device_;
  const mesh& grid_;
  const roles& from_;
  const reshard_step& step_;
  const call_info& info_;
  int me_;
  region held_;
  region wanted_;
};

template <class Part>
std::vector<std::optional<region>> resharder::for_team(Part part) const {
  std::vector<std::optional<region>> parts(team().size());
  for (int member = 0; member < team().size(); ++member)
    parts[member] =
        part(step_.along.size() == 1
                 ? grid_.neighbor(grid_.axes()[step_.along.front()].name, member - team().rank())
                 : member);
  return parts;
}

bool resharder::makes_terms() const {
  return std::ranges::count(step_.result, holds_terms) > std::ranges::count(from_, holds_terms);
}

std::optional<region> resharder::piece(int giver, int taker) const {
  std::vector<int> source = grid_.coordinates_of(giver);
  std::vector<int> target = grid_.coordinates_of(taker);
  for (std::size_t axis = 0; axis < from_.size(); ++axis) {
    if (source[axis] != target[axis] && std::ranges::count(step_.along, axis) == 0)
      return std::nullopt;
    // Of copies that become terms, only the first may count.
    if (from_[axis] == holds_copies && step_.result[axis] == holds_terms && target[axis] != 0)
      return std::nullopt;
  }
  return intersection(block(from_, giver), block(step_.result, taker));
}

void resharder::reduce_scatter(const buffer& in, const buffer& out) const {
  packing given{held_, for_team([&](int rank) { return block(step_.result, rank); })};
  with_elements(given.pack(device_, in), out, [&](auto terms, auto sums) {
    team().reduce_scatter_v(terms, sums, given.sizes(), reduce_op::sum, info_);
  });
}

void resharder::move(const buffer& in, const buffer& out) const {
  bool gathers = step_.method == reshard_method::all_gather;
  packing given{held_, gathers ? std::vector{piece(me_, me_)}
                               : for_team([&](int rank) { return piece(me_, rank); })};
  packing taken{wanted_, for_team([&](int rank) { return piece(rank, me_); })};
  buffer room = taken.room_for(device_, out);
  with_elements(given.pack(device_, in), room, [&](auto sent, auto received) {
    if (gathers)
      team().all_gather_v(sent, received, taken.sizes(), info_);
    else
      team().all_to_all_v(sent, given.sizes(), received, taken.sizes(), info_);
  });
  taken.unpack(device_, room, out);
}

buffer resharder::run(const buffer& in) const {
  buffer out = (makes_terms() ? zeros_like : allocate_like)(device_, in, wanted_.extent);
  switch (step_.method) {
  case reshard_method::local:
    if (std::optional<region> kept = piece(me_, me_); kept && kept->size() > 0)
      device_.copy_block(in, offset_in(held_, *kept), out, offset_in(wanted_, *kept), kept->extent);
    break;
  case reshard_method::all_reduce:
    with_elements(in, out, [&](auto terms, auto sums) {
      team().all_reduce(terms, sums, reduce_op::sum, info_);
    });
    break;
  case reshard_method::reduce_scatter:
    reduce_scatter(in, out);
    break;
  case reshard_method::all_gather:
  case reshard_method::all_to_all:
    move(in, out);
    break;
  }
  return out;
}

} // namespace

} // namespace actors::patterns

namespace actors {

sharded_array sharded_array::reshard(array_layout to, const call_info& info) const {
  using namespace patterns;
  roles now = roles_of(grid_, layout_, shape_.size());
  std::vector<reshard_step> steps =
      plan_reshard(now, roles_of(grid_, to, shape_.size()), shape_.size());
  // Ranks that disagree would go on to different communicators, so they first meet on one.
  checked_fields fields = fields_of("reshard", *this, info).add("new layout", text_of(to));
  grid_.all().barrier(fields);

  buffer block = local_;
  for (const reshard_step& step : steps) {
    block = resharder{*this, now, step, fields}.run(block);
    now = step.result;
  }
  return {*this, std::move(to), std::move(block)};
}

} // namespace actors
