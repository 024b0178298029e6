#pragma once

#include "actors/communicator.hpp"

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace actors {

/// What lies beyond the ends of a mesh's axis.
enum class mesh_ends : std::uint8_t {
  /// Nothing.
  open,
  /// The other end.
  wrapped,
};

struct mesh_axis {
  std::string name;
  /// The ranks along it. Axes that leave it 0 share what the others leave, as evenly as they can,
  /// with the longest first.
  int size = 0;
  mesh_ends ends = mesh_ends::open;
};

/// The ranks of a communicator as a grid with named axes, in row-major order. Copies are handles on
/// one mesh. A name that is not an axis is a `usage_error`.
class ACTORS_EXPORT mesh {
public:
  /// A collective call on `ranks`. Must agree: `axes`, label.
  mesh(const communicator& ranks, std::vector<mesh_axis> axes, const call_info& info = {});

  /// The axes, each with its size.
  const std::vector<mesh_axis>& axes() const;

  /// The place of `axis` in `axes()`.
  std::size_t index_of(std::string_view axis) const;

  /// All ranks, in their given order, on a communicator of the mesh's own.
  const communicator& all() const;

  /// The ranks that differ from this one only along `axis`. Their rank is their coordinate.
  const communicator& along(std::string_view axis) const;

  /// The rank in `all()` that lies `steps` further along `axis`, or `no_rank` past an open end.
  int neighbor(std::string_view axis, int steps) const;

  /// Where a rank of `all()` lies along each axis.
  std::vector<int> coordinates_of(int rank) const;

  /// The rank in `all()` with these coordinates, or `no_rank` past an open end.
  int rank_at(std::span<const int> coordinates) const;

private:
  struct state;

  std::shared_ptr<const state> state_;
};

} // namespace actors
