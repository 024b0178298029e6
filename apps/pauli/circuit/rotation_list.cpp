#include "circuit/rotation_list.hpp"

#include <algorithm>
#include <string>

namespace pauli {

// A control is the projector (I - Z) / 2, so it splits a rotation into two commuting halves.
rotation_list& rotation_list::rotate(std::string_view pattern, double angle) {
  std::size_t control = pattern.find_first_of("CN");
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
  return rotate(half, pattern[control] == 'C' ? -angle / 2 : angle / 2);
}

// The phase is the rotation times exp(i angle / 2). Under controls that factor is no longer
// global: it is a phase of half the angle on the last control, under the others.
rotation_list& rotation_list::phase(std::string_view pattern, double angle) {
  rotate(pattern, angle);
  std::size_t control = pattern.rfind('C');
  if (control == std::string_view::npos)
    return shift_phase(angle / 2);
  std::string controls{pattern};
  std::ranges::replace_if(controls, [](char letter) { return letter != 'C'; }, 'I');
  controls[control] = 'Z';
  return phase(controls, angle / 2);
}

rotation_list& rotation_list::shift_phase(double angle) {
  global_phase_ += angle;
  return *this;
}

rotation_list& rotation_list::append(const rotation& turn) {
  rotations_.push_back(turn);
  return *this;
}

rotation_list& rotation_list::append(const rotation_list& later) {
  rotations_.insert(rotations_.end(), later.rotations_.begin(), later.rotations_.end());
  return shift_phase(later.global_phase_);
}

rotation_list rotation_list::inverse() const {
  rotation_list result;
  for (std::size_t index = rotations_.size(); index-- > 0;)
    result.append({rotations_[index].axes, -rotations_[index].angle});
  result.global_phase_ = -global_phase_;
  return result;
}

} // namespace pauli
