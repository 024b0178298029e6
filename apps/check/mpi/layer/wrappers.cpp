#include "layer/wrappers.hpp"

#include "layer/checks.hpp"

namespace check {

wrapper find_among(std::string_view name, std::initializer_list<named_wrapper> table) {
  for (const named_wrapper& each : table)
    if (each.name == name)
      return each.wrap;
  return nullptr;
}

wrapper actors_check_wrapper(const char* name) {
  for (auto* find : {job_wrapper, error_handler_wrapper, datatype_wrapper, communicator_wrapper,
                     constructor_wrapper, collective_wrapper, request_wrapper})
    if (wrapper found = find(name))
      return found;
  return [](const intercepted_call& call) { return pass_through(call); };
}

} // namespace check
