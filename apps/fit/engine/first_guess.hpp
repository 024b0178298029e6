#pragma once

#include "engine/histogram.hpp"
#include "engine/model.hpp"

namespace fit {

/// Where to start: at the window of `data` that stands out most from one exponential through it
/// all, and at up to two others that rival it. A steep background can stand out more than the peak.
std::vector<parameter_vector> first_guesses(const histogram& data, signal_shape shape);

} // namespace fit
