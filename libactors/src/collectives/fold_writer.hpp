#pragma once

#include "collectives/step_writer.hpp"

namespace actors::detail {

/// What the planners of reductions build on. The payload is divided among *owners*, each of which
/// folds its part.
class fold_writer : public step_writer {
public:
  using step_writer::step_writer;

protected:
  /// Calls `work(segment)` for segments of the payload that give each of `owners` a window.
  template <class Work>
  void each_segment(std::size_t owners, Work work) const {
    std::size_t bytes = made_.part_bytes();
    for (std::size_t at = 0; at < bytes; at += owners * window_)
      work(slice{at, std::min(bytes, at + owners * window_)});
  }

  /// `segment` in equal parts for the first `owners` of `members`.
  parts divided(slice segment, std::size_t owners, std::size_t members) const {
    std::size_t element = made_.args.type->size;
    parts owned(members);
    for (std::size_t place = 0; place < owners; ++place) {
      slice elements = element_slice(made_, segment.size() / element, {place, owners});
      owned[place] = {segment.begin + elements.begin * element,
                      segment.begin + elements.end * element};
    }
    return owned;
  }

  void send_parts(const team& members, const parts& owned, const std::byte* from) {
    each_other(members, [&](std::size_t place) {
      send(members[place], from + owned[place].begin, owned[place].size());
    });
  }

  /// Folds `own` and a piece from each of the others in rank order, by way of `running`, and leaves
  /// out `finish`. Only the last step writes `result`, so it may be `own`.
  void fold_piece(const team& members, const std::byte* own, std::byte* running, run result) {
    std::size_t place = place_in(members);
    auto target = [&](std::size_t next) {
      return next == members.size() ? result.data() : running;
    };
    std::size_t next = place < 2 && members.size() > 1 ? 2 : 1;
    if (next == 2)
      take(place == 0 ? step::pair : step::reversed_pair, members[1 - place], nullptr, target(2),
           result.size(), own);
    else
      take(step::start, members[0], own, target(1), result.size());
    for (; next < members.size(); ++next)
      take(step::add, members[next], own, target(next + 1), result.size(), running);
  }

  /// Takes the other owners' totals into the output.
  void take_totals(const team& members, const parts& owned) {
    each_other(members, [&](std::size_t place) {
      take(step::copy, members[place], nullptr, out_ + owned[place].begin, owned[place].size());
    });
  }

  void share_totals(const team& members, const parts& owned) {
    slice own = owned[place_in(members)];
    each_other(members,
               [&](std::size_t place) { send(members[place], out_ + own.begin, own.size()); });
    take_totals(members, owned);
  }
};

/// Whether a reduction folds the inputs of each host first, and then the hosts' totals.
bool folds_by_host(const call& made, const link_layout& member);

/// Add the steps of a call that `is_reduction`.
void plan_reduction_by_host(const call& made, const link_layout& member, schedule& plan);
void plan_reduction_in_rank_order(const call& made, const link_layout& member, schedule& plan);

} // namespace actors::detail
