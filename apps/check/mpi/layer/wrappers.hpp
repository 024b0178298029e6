#pragma once

// The calls that each file of the layer looks after. Each function returns null for other names.

#include "intercepted_call.hpp"

#include <initializer_list>
#include <string_view>

namespace check {

wrapper job_wrapper(std::string_view name);
wrapper error_handler_wrapper(std::string_view name);
wrapper datatype_wrapper(std::string_view name);
wrapper communicator_wrapper(std::string_view name);
wrapper constructor_wrapper(std::string_view name);
wrapper collective_wrapper(std::string_view name);
wrapper request_wrapper(std::string_view name);

struct named_wrapper {
  std::string_view name;
  wrapper wrap;
};

wrapper find_among(std::string_view name, std::initializer_list<named_wrapper> table);

} // namespace check
