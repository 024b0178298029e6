#include "actors/mesh.hpp"

#include "actors/checked_fields.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace actors {

struct mesh::state {
  std::vector<mesh_axis> axes;
  communicator all;
  std::vector<communicator> lines;
};

namespace {

/// As `x 2, y 3 wrapped`.
std::string text_of(const std::vector<mesh_axis>& axes) {
  std::string text;
  for (const mesh_axis& axis : axes)
    text += fmt::format("{}{} {}{}", text.empty() ? "" : ", ", axis.name, axis.size,
                        axis.ends == mesh_ends::wrapped ? " wrapped" : "");
  return text;
}

/// The `count` factors of `product`, descending from at most `largest`, whose first is the least.
/// There may be none.
std::vector<int> even_factors(int product, std::size_t count, int largest) {
  if (count == 1)
    return product <= largest ? std::vector{product} : std::vector<int>{};
  for (int factor = 1; factor <= std::min(product, largest); ++factor) {
    if (product % factor != 0)
      continue;
    if (std::vector<int> rest = even_factors(product / factor, count - 1, factor); !rest.empty()) {
      rest.insert(rest.begin(), factor);
      return rest;
    }
  }
  return {};
}

void check_axes(const std::vector<mesh_axis>& axes) {
  if (axes.empty())
    throw usage_error{"a mesh needs an axis"};
  for (const mesh_axis& axis : axes) {
    if (axis.name.empty())
      throw usage_error{"each axis of a mesh needs a name"};
    if (std::ranges::count(axes, axis.name, &mesh_axis::name) > 1)
      throw usage_error{fmt::format("a mesh cannot have two axes named \"{}\"", axis.name)};
    if (axis.size < 0)
      throw usage_error{fmt::format("the mesh axis \"{}\" has a negative size", axis.name)};
  }
}

void choose_sizes(std::vector<mesh_axis>& axes, int ranks) {
  int left = ranks;
  for (const mesh_axis& axis : axes)
    if (axis.size > 0)
      left = left % axis.size == 0 ? left / axis.size : 0;
  auto unset = static_cast<std::size_t>(std::ranges::count(axes, 0, &mesh_axis::size));
  if (left == 0 || (unset == 0 && left != 1))
    throw usage_error{fmt::format("{} ranks do not make a mesh of {}", ranks, text_of(axes))};
  if (unset > 0)
    for (int size : even_factors(left, unset, left))
      std::ranges::find(axes, 0, &mesh_axis::size)->size = size;
}

} // namespace

mesh::mesh(const communicator& ranks, std::vector<mesh_axis> axes, const call_info& info) {
  check_axes(axes);
  choose_sizes(axes, ranks.size());
  ranks.barrier(checked_fields{info}.add("mesh", text_of(axes)));

  auto made = std::make_shared<state>();
  std::string name{info.label().empty() ? "mesh" : info.label()};
  made->all = ranks.duplicate({name, info.site()});
  int stride = ranks.size();
  for (const mesh_axis& axis : axes) {
    stride /= axis.size;
    int line = ranks.rank() / (stride * axis.size) * stride + ranks.rank() % stride;
    made->lines.push_back(ranks.split(line, 0, {name + "." + axis.name, info.site()}));
  }
  made->axes = std::move(axes);
  state_ = std::move(made);
}

const std::vector<mesh_axis>& mesh::axes() const {
  return state_->axes;
}

std::size_t mesh::index_of(std::string_view axis) const {
  auto found = std::ranges::find(axes(), axis, &mesh_axis::name);
  if (found == axes().end())
    throw usage_error{fmt::format("the mesh of {} has no axis \"{}\"", text_of(axes()), axis)};
  return static_cast<std::size_t>(found - axes().begin());
}

const communicator& mesh::all() const {
  return state_->all;
}

const communicator& mesh::along(std::string_view axis) const {
  return state_->lines[index_of(axis)];
}

int mesh::neighbor(std::string_view axis, int steps) const {
  std::size_t index = index_of(axis);
  const mesh_axis& line = axes()[index];
  std::vector<int> place = coordinates_of(all().rank());
  place[index] += line.ends == mesh_ends::wrapped ? steps % line.size
                                                  : std::clamp(steps, -line.size, line.size);
  return rank_at(place);
}

std::vector<int> mesh::coordinates_of(int rank) const {
  if (rank < 0 || rank >= all().size())
    throw usage_error{fmt::format("a mesh of {} ranks has no rank {}", all().size(), rank)};
  std::vector<int> place(axes().size());
  for (std::size_t index = place.size(); index-- > 0; rank /= axes()[index].size)
    place[index] = rank % axes()[index].size;
  return place;
}

int mesh::rank_at(std::span<const int> coordinates) const {
  if (coordinates.size() != axes().size())
    throw usage_error{fmt::format("a mesh of {} axes needs as many coordinates, not {}",
                                  axes().size(), coordinates.size())};
  int rank = 0;
  for (std::size_t index = 0; index < coordinates.size(); ++index) {
    const mesh_axis& axis = axes()[index];
    int wrapped = (coordinates[index] % axis.size + axis.size) % axis.size;
    if (wrapped != coordinates[index] && axis.ends == mesh_ends::open)
      return no_rank;
    rank = rank * axis.size + wrapped;
  }
  return rank;
}

} // namespace actors
