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

/// One axis of a `mesh`.
struct mesh_axis {
  /// What calls and layouts know it by.
  std::string name;
  /// The ranks along it. Axes that leave it 0 share what the others leave, as evenly as they can,
  /// with the longest first.
  int size = 0;
  /// Whether it wraps around.
  mesh_ends ends = mesh_ends::open;
};

/// The ranks of a communicator as a grid with named axes, in row-major order. Copies are handles on
/// one mesh.
class ACTORS_EXPORT mesh {
public:
  /// Makes the mesh, in a collective call.
  /// @param ranks The ranks to arrange.
  /// @param axes The axes, outermost first.
  /// @label_param
  /// @must_agree `axes`, label.
  /// @throws usage_error if there is no axis, a name is empty or used twice, or the sizes do not
  ///   fit the number of ranks.
  /// @call_errors
  mesh(const communicator& ranks, std::vector<mesh_axis> axes, const call_info& info = {});

  /// The axes, each with its size.
  const std::vector<mesh_axis>& axes() const;

  /// The place of `axis` in `axes()`.
  /// @param axis The name of an axis.
  /// @axis_error
  std::size_t index_of(std::string_view axis) const;

  /// All ranks, in their given order, on a communicator of the mesh's own.
  const communicator& all() const;

  /// The ranks that differ from this one only along `axis`. Their rank is their coordinate.
  /// @param axis The name of an axis.
  /// @axis_error
  const communicator& along(std::string_view axis) const;

  /// The rank in `all()` that lies `steps` further along `axis`, or `no_rank` past an open end.
  /// @param axis The name of an axis.
  /// @param steps How far to go. It may be negative.
  /// @axis_error
  int neighbor(std::string_view axis, int steps) const;

  /// Where a rank of `all()` lies along each axis.
  /// @param rank The rank's number in `all()`.
  /// @throws usage_error if there is no such rank.
  std::vector<int> coordinates_of(int rank) const;

  /// The rank in `all()` with these coordinates, or `no_rank` past an open end.
  /// @param coordinates One for each axis.
  /// @throws usage_error if there are more or fewer.
  int rank_at(std::span<const int> coordinates) const;

private:
  struct state;

  std::shared_ptr<const state> state_;
};

} // namespace actors
