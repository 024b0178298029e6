#include "circuit/rotation_list.hpp"

#include <algorithm>
#include <string>

namespace pauli {

// A control is the projector (I - Z) / 2, so it splits a rotation into two commuting halves.
rotation_list& rotation_list::rotate(std::string_view pattern, double angle) {
  std::size_t control = pattern.find('C');
  if (control == std::string_view::npos) {
    rotation& added = rotations_.emplace_back();
    std::ranges::transform(pattern, added.axes.begin(), axis_named);
    added.angle = angle;
    return *this;
  }
  std::string half{pattern};
  half[control] = 'I';
  rotate(half, angle / 2);
  half[control] = 'Z';
  return rotate(half, -angle / 2);
}

// The phase is the rotation times exp(i angle / 2). Under controls that factor is no longer
// global: it is a phase of half the angle on the last control, under the others.
rotation_list& rotation_list::phase(std::string_view pattern, double angle) {
  rotate(pattern, angle);
  std::size_t control = pattern.rfind('C');
  if (control == std::string_view::npos)
    return *this;
  std::string controls{pattern};
  std::ranges::replace_if(controls, [](char letter) { return letter != 'C'; }, 'I');
  controls[control] = 'Z';
  return phase(controls, angle / 2);
}

} // namespace pauli
