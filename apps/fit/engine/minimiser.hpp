#pragma once

#include "engine/likelihood.hpp"

namespace fit {

/// The lowest point within the limits that NLopt's SLSQP, a quasi-Newton method, finds from
/// `start`. Every rank runs it on the same bits, and so takes the same steps.
parameter_vector minimise(likelihood& objective, const parameter_vector& start,
                          double total_weight);

} // namespace fit
