#pragma once

#include "common/input_error.hpp"
#include "common/text.hpp"

namespace pauli {

using app::input_error;
using app::shown;

} // namespace pauli
