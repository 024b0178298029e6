#pragma once

#include "engine/likelihood.hpp"

#include <bitset>
#include <optional>

namespace fit {

/// Parameters, by their places.
using parameter_set = std::bitset<parameter_count>;

/// The inverse of the second derivatives by the `free` parameters, with zeros for the others, or
/// nothing if the likelihood does not curve upwards in every free direction.
std::optional<matrix> inverse_curvature(likelihood& objective, const parameter_vector& at,
                                        parameter_set free);

double dot(const parameter_vector& left, const parameter_vector& right);
parameter_vector times(const matrix& left, const parameter_vector& right);

} // namespace fit
