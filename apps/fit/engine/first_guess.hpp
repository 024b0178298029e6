#pragma once

#include "engine/histogram.hpp"
#include "engine/model.hpp"

namespace fit {

/// Where to start: at the window of `data` that stands out most from one exponential through it
/// all.
parameter_vector first_guess(const histogram& data, signal_shape shape);

} // namespace fit
