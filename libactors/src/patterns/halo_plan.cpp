#include "patterns/halo_plan.hpp"

#include "actors/partition.hpp"

#include <algorithm>

namespace actors::patterns {

namespace {

/// Cells along one axis that one rank owns and one rank's padded block holds.
struct stretch {
  /// The other end's coordinate.
  int peer;
  std::int64_t from;
  std::int64_t to;
  std::int64_t length;
  bool is_halo;
};

/// One axis of the array.
class halo_axis {
public:
  halo_axis(const sharded_array& array, std::size_t axis, std::size_t width)
      : length_(static_cast<std::int64_t>(array.shape()[axis])),
        width_(static_cast<std::int64_t>(width)) {
    if (const std::string& name = array.layout().split[axis]; name != replicated) {
      mesh_index_ = array.grid().index_of(name);
      ranks_ = array.grid().along(name).size();
      own_ = array.grid().along(name).rank();
      ends_ = array.grid().axes()[*mesh_index_].ends;
    }
  }

  std::vector<stretch> received() const { return held_by(own_); }
  std::vector<stretch> sent() const;

  void locate(const stretch& part, std::vector<int>& coordinates) const {
    if (mesh_index_)
      coordinates[*mesh_index_] = part.peer;
  }

private:
  std::int64_t start_of(int rank) const {
    return rank == ranks_
               ? length_
               : static_cast<std::int64_t>(contiguous_share(length_, rank, ranks_).first);
  }

  int owner_of(std::int64_t cell) const;
  std::vector<stretch> held_by(int rank) const;

  std::int64_t length_;
  std::int64_t width_;
  std::optional<std::size_t> mesh_index_;
  int ranks_ = 1;
  int own_ = 0;
  mesh_ends ends_ = mesh_ends::open;
};

int halo_axis::owner_of(std::int64_t cell) const {
  int low = 0;
  for (int high = ranks_; high - low > 1;) {
    int middle = low + (high - low) / 2;
    (start_of(middle) <= cell ? low : high) = middle;
  }
  return low;
}

std::vector<stretch> halo_axis::held_by(int rank) const {
  std::int64_t first = start_of(rank);
  std::int64_t end = start_of(rank + 1);
  std::vector<stretch> parts;
  if (first == end)
    return parts;
  std::int64_t at = first - width_;
  std::int64_t stop = end + width_;
  if (ends_ == mesh_ends::open) {
    at = std::max<std::int64_t>(at, 0);
    stop = std::min(stop, length_);
  }
  while (at < stop) {
    std::int64_t cell = (at % length_ + length_) % length_;
    int owner = owner_of(cell);
    std::int64_t length = std::min(stop - at, start_of(owner + 1) - cell);
    parts.push_back(
        {owner, cell - start_of(owner) + width_, at - first + width_, length, at != first});
    at += length;
  }
  return parts;
}

std::vector<stretch> halo_axis::sent() const {
  std::vector<stretch> parts;
  for (int rank = 0; rank < ranks_; ++rank)
    for (stretch part : held_by(rank))
      if (std::exchange(part.peer, rank) == own_)
        parts.push_back(part);
  return parts;
}

std::vector<halo_piece> pieces_of(const mesh& grid, const std::vector<halo_axis>& axes,
                                  std::vector<stretch> (halo_axis::*stretches)() const,
                                  halo_reach reach) {
  struct draft {
    halo_piece piece;
    std::vector<int> peer;
    int halo_axes;
  };
  std::vector<draft> drafts{{{}, grid.coordinates_of(grid.all().rank()), 0}};
  for (const halo_axis& axis : axes) {
    std::vector<stretch> parts = (axis.*stretches)();
    for (const draft& shorter : std::exchange(drafts, {})) {
      for (const stretch& part : parts) {
        if (part.is_halo && shorter.halo_axes > 0 && reach == halo_reach::faces)
          continue;
        draft& longer = drafts.emplace_back(shorter);
        longer.piece.from.push_back(part.from);
        longer.piece.to.push_back(part.to);
        longer.piece.extent.push_back(part.length);
        longer.halo_axes += part.is_halo ? 1 : 0;
        axis.locate(part, longer.peer);
      }
    }
  }
  std::vector<halo_piece> pieces;
  for (draft& each : drafts)
    if (each.halo_axes > 0)
      pieces.emplace_back(std::move(each.piece)).peer = grid.rank_at(each.peer);
  return pieces;
}

} // namespace

halo_plan plan_halo(const sharded_array& array, const buffer_shape& widths, halo_reach reach) {
  std::vector<halo_axis> axes;
  axes.reserve(widths.size());
  for (std::size_t axis = 0; axis < widths.size(); ++axis)
    axes.emplace_back(array, axis, widths[axis]);
  return {pieces_of(array.grid(), axes, &halo_axis::sent, reach),
          pieces_of(array.grid(), axes, &halo_axis::received, reach)};
}

} // namespace actors::patterns
